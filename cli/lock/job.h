/* Checks a tool's `job` block against its backend, and fills in the defaults. */
#pragma once

#include "cli/lock/locker.h"

/* The "job" of the tool's entry (see common/config/lock.h), or NULL if it starts none. */
const struct error *lock_job(const struct locker *l, const struct locked_backend *backend,
                             const struct candidate *tool, const cJSON **out) MUST_CHECK;
