/* What an endpoint in search mode has in place of a long list: two tools of the gateway's own, and
 * an index. */
#pragma once

#include "services/gateway/tools/search_index.h"

#define SEARCH_TOOL "search_tools"
#define USE_TOOL "use_tool"

#define SEARCH_DEFAULT_LIMIT 5

struct search_mode {
    const struct search_index *index;
    struct tool search_tool; /* of these, only the name, the definition and the schema are set */
    struct tool use_tool;
};

/* `product` is the name by which a model tells this server from others. */
const struct error *search_mode_new(struct arena *arena, const char *product,
                                    const struct tool *tools, size_t count,
                                    const struct search_mode **out) MUST_CHECK;

/* The definition of use_tool for someone who sees only some of the tools. NULL means all. */
const cJSON *search_mode_use_tool(struct arena *arena, const char *product,
                                  const struct tool *tools, size_t count, const bool *visible);
