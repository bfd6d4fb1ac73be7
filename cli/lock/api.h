/* Turns an API's operations into its section of the lock. */
#pragma once

#include "cli/lock/locker.h"

/* In two steps: the first finds its candidates, and the second makes entries. */
const struct error *lock_api_list(const struct locker *l,
                                  struct locked_backend *backend) MUST_CHECK;
const struct error *lock_api_finish(const struct locker *l,
                                    struct locked_backend *backend) MUST_CHECK;
