/* Turns what an MCP server offers into its section of the lock, in the same two steps as an API. */
#pragma once

#include "cli/lock/locker.h"

const struct error *lock_upstream_list(const struct locker *l,
                                       struct locked_backend *backend) MUST_CHECK;
const struct error *lock_upstream_finish(const struct locker *l,
                                         struct locked_backend *backend) MUST_CHECK;
