/* The tools, prompts and resources that this gateway serves. They come from the lock alone, so a
 * model sees no definition that was not reviewed, and the list is there while a backend is down. */
#pragma once

#include "common/config/lock_items.h"
#include "common/json/schema.h"
#include "services/gateway/tools/job.h"

struct tool {
    enum mcp_kind kind; /* see items.h for all but MCP_TOOL */
    const char *name;   /* unique on its endpoint; items may share their traits.name */
    const char *key;    /* what clients know it by: a name, a URI or a template */
    const struct backend *backend;
    const cJSON *entry; /* in the lock */
    struct tool_traits traits;
    const cJSON *definition;
    const cJSON *binding;
    const struct schema *input_schema;
    const struct job *job; /* NULL unless it starts one */
    bool writes;
    bool is_unlisted; /* see lock_items.h: it has no pin, and is in no list */
};

/* What was given, or else the default that the gateway fills in. May be NULL. */
const cJSON *tool_argument(const struct tool *tool, const cJSON *arguments, const char *name);

struct catalog;
struct search_mode;

/* Refuses a lock that does not fit the config, and says what to run. */
const struct error *catalog_load(struct arena *arena, const struct config *config,
                                 const struct catalog **out) MUST_CHECK;

const cJSON *catalog_lock(const struct catalog *catalog);

/* Of any kind. NULL if the endpoint does not expose it. In search mode, it need not be listed. */
const struct tool *catalog_find(const struct catalog *catalog, const struct endpoint *endpoint,
                                const char *name);

/* The endpoint's tools, by name. */
const struct tool *catalog_tools(const struct catalog *catalog, const struct endpoint *endpoint,
                                 size_t *count);

/* Those, and after them its items, by name. */
const struct tool *catalog_entries(const struct catalog *catalog, const struct endpoint *endpoint,
                                   size_t *count);

/* In what either of these two gave. */
const struct tool *catalog_find_among(const struct tool *tools, size_t count, const char *name);

bool catalog_has_jobs(const struct catalog *catalog, const struct endpoint *endpoint);

/* NULL unless the endpoint is in search mode. */
const struct search_mode *catalog_search_mode(const struct catalog *catalog,
                                              const struct endpoint *endpoint);

/* The listed definitions, as the text of a JSON array. `visible` has a flag for each of
 * catalog_tools(). Only 2025-11-25 marks those that may run as tasks. */
const char *catalog_list(const struct catalog *catalog, struct arena *arena,
                         const struct endpoint *endpoint, const bool *visible, bool marks_tasks);

/* Items: see items.h. */

struct catalog_items {
    const struct tool **each; /* by key */
    size_t count;
};

struct catalog_items catalog_items(const struct catalog *catalog, const struct endpoint *endpoint,
                                   enum mcp_kind kind);

/* NULL if the endpoint does not expose it. */
const struct tool *catalog_find_item(const struct catalog *catalog, const struct endpoint *endpoint,
                                     enum mcp_kind kind, const char *key);

/* Whether the lock says that the upstream has "logging", "completions" or "subscribe". */
bool catalog_upstream_can(const struct catalog *catalog, const struct backend *backend,
                          const char *capability);

struct locked_uri {
    const char *key;
    const char *folded; /* by uri_fold() */
    const cJSON *definition;
};

struct locked_uris {
    struct locked_uri *each; /* by key */
    size_t count;
};

/* All of a backend's resources, or its templates, whether or not any endpoint exposes them. */
struct locked_uris catalog_uris(const struct catalog *catalog, const struct backend *backend,
                                enum mcp_kind kind);

/* The definition of one of those resources, or NULL. */
const cJSON *catalog_locked_resource(const struct catalog *catalog, const struct backend *backend,
                                     const char *uri);

struct instructions {
    const struct backend *backend;
    const char *text;
};

/* Those of upstreams, ending with a NULL backend. */
const struct instructions *catalog_instructions(const struct catalog *catalog,
                                                const struct endpoint *endpoint);
