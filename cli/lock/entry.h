/* One of an MCP server's definitions as an entry of the lock: what clients see, and its binding. */
#pragma once

#include "cli/lock/locker.h"

const struct error *lock_entry_check_binds(const struct locker *l,
                                           const struct backend *backend) MUST_CHECK;

/* A definition that cannot be served is an error_unsupported, which says why. */
const struct error *lock_entry_of(const struct locker *l, const struct backend *backend,
                                  enum mcp_kind kind, const struct candidate *item,
                                  cJSON **out) MUST_CHECK;

/* NULL, with a warning, if they cannot be served. */
const cJSON *lock_entry_of_instructions(const struct locker *l, const struct backend *backend,
                                        const cJSON *offered);
