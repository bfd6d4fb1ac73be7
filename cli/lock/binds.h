/* Catches a bind that protects less than its operator may think. */
#pragma once

#include "cli/lock/locker.h"

/* A path, query or body bind that no operation declares is an error. */
const struct error *lock_binds_check(const struct locker *l,
                                     const struct locked_backend *backend) MUST_CHECK;

/* Where only binds say who is calling, a tool that has none is skipped, unless it is marked shared.
 */
const struct error *lock_binds_require(struct arena *arena, const struct backend *backend,
                                       const cJSON *settings, const cJSON *binding) MUST_CHECK;
