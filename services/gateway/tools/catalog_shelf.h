/* The catalog's insides, for its own files. */
#pragma once

#include "services/gateway/tools/catalog.h"

/* What one endpoint exposes. */
struct shelf {
    const struct endpoint *endpoint;
    const cJSON *locked; /* the endpoint's lists */
    struct tool *tools;  /* by name, and after them the items, by name */
    size_t count;
    size_t item_count;
    size_t *order; /* the tools' places, as the lock lists them */
    bool has_jobs;
    const struct search_mode *search_mode;
    const char *list;
    const char *marked_list;

    struct catalog_items by_kind[MCP_KIND_COUNT];
    const struct instructions *instructions;
};

struct catalog {
    const struct config *config;
    const cJSON *lock;
    struct shelf *shelves;    /* one for each of the config's endpoints */
    struct locked_uris *uris; /* two for each of its backends: resources, then templates */
};

static inline const struct shelf *shelf_of(const struct catalog *catalog,
                                           const struct endpoint *endpoint)
{
    return &catalog->shelves[endpoint - catalog->config->endpoints];
}

static inline const cJSON *catalog_section(const struct catalog *catalog,
                                           const struct backend *backend, const char *section)
{
    return json_get(json_get(json_get(catalog->lock, "backends"), backend->name), section);
}

/* catalog.c. An entry passes if its hash fits, and the caller finds it sound. */
const struct error *catalog_check_entry(struct arena *arena, const struct backend *backend,
                                        const char *key, const cJSON *entry,
                                        bool is_sound) MUST_CHECK;
const struct error *shelf_was_edited(struct arena *arena, const struct shelf *shelf,
                                     const char *list) NEVER_NULL;
void catalog_sort(struct tool *tools, size_t count);

/* catalog_tools.c. The shelf is given room for `items` after its tools. */
const struct error *shelf_load_tools(struct arena *arena, const struct catalog *catalog,
                                     size_t items, struct shelf *shelf) MUST_CHECK;

/* catalog_list.c */
void shelf_print_lists(struct arena *arena, const struct config *config, struct shelf *shelf);

/* catalog_uris.c. It checks the entry of every item, so it comes first. */
const struct error *catalog_load_uris(struct arena *arena, struct catalog *catalog) MUST_CHECK;

/* catalog_items.c */
const struct error *shelf_load_items(struct arena *arena, const struct catalog *catalog,
                                     const struct lock_item *items, struct shelf *shelf) MUST_CHECK;
