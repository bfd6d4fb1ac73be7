/* Catches a bind that protects less than its operator may think. */
#pragma once

#include "cli/lock_backend.h"

/* A path, query or body bind that no operation declares is an error. */
const struct error *lock_binds_check(const struct locker *l,
                                     const struct locked_backend *backend) MUST_CHECK;

/* Of exposed tools whose requests say nothing of the caller, where the backend's others do. */
void lock_binds_warn(const struct locker *l, const struct locked_backend *backend);
