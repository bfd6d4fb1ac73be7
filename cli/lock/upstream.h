/* Turns what an MCP server offers into its section of the lock, in the same two steps as an API. */
#pragma once

#include "cli/lock/backend.h"

const struct error *lock_upstream_list(const struct locker *l,
                                       struct locked_backend *backend) MUST_CHECK;
const struct error *lock_upstream_finish(const struct locker *l,
                                         struct locked_backend *backend) MUST_CHECK;

/* The endpoint's selectors for that kind; may be NULL. */
const struct tool_selector *lock_selectors_of(const struct endpoint *endpoint, enum mcp_kind kind);
bool lock_selects_item(const struct tool_selector *selector, enum mcp_kind kind,
                       const struct candidate *item);
/* Whether any endpoint selects it. */
bool lock_is_wanted(const struct locker *l, enum mcp_kind kind, const struct candidate *item);

/* How a report names a definition: "docs/search", or "prompt docs/summarize". */
const char *lock_about(struct arena *arena, enum mcp_kind kind, const char *backend,
                       const char *name);
