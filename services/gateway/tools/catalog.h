/* The tools that this gateway serves. They come from the lock alone, so a model sees no definition
 * that was not reviewed, and the list is there while a backend is down. */
#pragma once

#include "common/config/lock.h"
#include "common/json/schema.h"
#include "common/mcp/pins.h"
#include "services/gateway/tools/job.h"

struct tool {
    enum mcp_kind kind; /* see items.h for all but MCP_TOOL */
    const char *name;
    const struct backend *backend;
    const cJSON *entry; /* in the lock */
    struct tool_traits traits;
    const cJSON *definition;
    const cJSON *binding;
    const struct schema *input_schema;
    const struct job *job; /* NULL unless it starts one */
    bool writes;
};

/* What was given, or else the default that the gateway fills in. May be NULL. */
const cJSON *tool_argument(const struct tool *tool, const cJSON *arguments, const char *name);

struct catalog;
struct search_mode;

/* Refuses a lock that does not fit the config, and says what to run. */
const struct error *catalog_load(struct arena *arena, const struct config *config,
                                 const struct catalog **out) MUST_CHECK;

const cJSON *catalog_lock(const struct catalog *catalog);

/* NULL if the endpoint does not expose it. In search mode, it need not be listed. */
const struct tool *catalog_find(const struct catalog *catalog, const struct endpoint *endpoint,
                                const char *name);

/* All that the endpoint exposes, by name. */
const struct tool *catalog_tools(const struct catalog *catalog, const struct endpoint *endpoint,
                                 size_t *count);

bool catalog_has_jobs(const struct catalog *catalog, const struct endpoint *endpoint);

/* NULL unless the endpoint is in search mode. */
const struct search_mode *catalog_search_mode(const struct catalog *catalog,
                                              const struct endpoint *endpoint);

/* The listed definitions, as the text of a JSON array. `visible` has a flag for each of
 * catalog_tools(). Only 2025-11-25 marks those that may run as tasks. */
const char *catalog_list(const struct catalog *catalog, struct arena *arena,
                         const struct endpoint *endpoint, const bool *visible, bool marks_tasks);
