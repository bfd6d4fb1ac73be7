#include "services/gateway/tools/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "services/gateway/tools/catalog_shelf.h"
#include "services/gateway/tools/search_mode.h"

#define HASHING_MEMORY (8 * LOCK_MAX_BYTES)

const cJSON *tool_argument(const struct tool *tool, const cJSON *arguments, const char *name)
{
    const cJSON *given = json_get(arguments, name);

    return given ? given : json_get(json_get(tool->binding, "defaults"), name);
}

/* The text that is hashed would otherwise stay for as long as the gateway runs. */
static const struct error *check_hash(const cJSON *entry, bool *fits)
{
    struct arena *scratch = arena_new(HASHING_MEMORY);
    const struct error *error;

    if (!scratch)
        return &error_no_memory;
    *fits = text_equal(json_get_text(entry, "hash"), lock_tool_hash(scratch, entry));
    error = error_if_arena_failed(scratch);
    arena_free(scratch);
    return error;
}

const struct error *catalog_check_entry(struct arena *arena, const struct backend *backend,
                                        const char *key, const cJSON *entry, bool is_sound)
{
    bool hash_fits;

    TRY(check_hash(entry, &hash_fits));
    if (hash_fits && is_sound)
        return NULL;
    return error_say(arena, &error_setup, "its entry for %s/%s is missing or was edited",
                     backend->name, key);
}

const struct error *shelf_was_edited(struct arena *arena, const struct shelf *shelf,
                                     const char *list)
{
    return error_say(arena, &error_setup, "its %s for the endpoint %s were edited", list,
                     shelf->endpoint->name);
}

static int compare_names(const void *a, const void *b)
{
    const char *first = ((const struct tool *)a)->name;
    const char *second = ((const struct tool *)b)->name;
    int by_kind = lock_is_item_name(first) - lock_is_item_name(second);

    return by_kind ? by_kind : strcmp(first, second);
}

void catalog_sort(struct tool *tools, size_t count)
{
    qsort(tools, count, sizeof(*tools), compare_names);
}

const struct tool *catalog_find_among(const struct tool *tools, size_t count, const char *name)
{
    return bsearch(&(struct tool){.name = name}, tools, count, sizeof(*tools), compare_names);
}

static const struct error *load_shelf(struct arena *arena, const struct catalog *catalog,
                                      const struct endpoint *endpoint, struct shelf *shelf)
{
    const struct config *config = catalog->config;
    const struct lock_item *items = lock_items_on(arena, config, catalog->lock, endpoint);

    if (!items)
        return &error_no_memory;
    shelf->endpoint = endpoint;
    shelf->locked = json_get(json_get(catalog->lock, "endpoints"), endpoint->name);
    while (items[shelf->item_count].entry)
        shelf->item_count++;
    TRY(shelf_load_tools(arena, catalog, shelf->item_count, shelf));
    TRY(shelf_load_items(arena, catalog, items, shelf));
    if (endpoint->search.is_on)
        TRY(search_mode_new(arena, config->name, shelf->tools, shelf->count, &shelf->search_mode));
    shelf_print_lists(arena, config, shelf);
    return NULL;
}

static const struct error *load_shelves(struct arena *arena, struct catalog *catalog)
{
    const struct config *config = catalog->config;

    TRY(catalog_load_uris(arena, catalog));
    catalog->shelves =
        ARENA_ARRAY(arena, struct shelf, json_count(json_get(config->document.root, "endpoints")));
    for (size_t i = 0; catalog->shelves && config->endpoints[i].name; i++)
        TRY(load_shelf(arena, catalog, &config->endpoints[i], &catalog->shelves[i]));
    return error_if_arena_failed(arena);
}

const struct error *catalog_load(struct arena *arena, const struct config *config,
                                 const struct catalog **out)
{
    struct catalog *catalog = ARENA_NEW(arena, struct catalog);
    const struct error *fault;

    if (!catalog)
        return &error_no_memory;
    catalog->config = config;
    TRY(lock_load(arena, config, &catalog->lock));
    fault = load_shelves(arena, catalog);
    if (fault)
        return lock_refuse(arena, config, fault);
    *out = catalog;
    return NULL;
}

const cJSON *catalog_lock(const struct catalog *catalog)
{
    return catalog->lock;
}

const struct tool *catalog_find(const struct catalog *catalog, const struct endpoint *endpoint,
                                const char *name)
{
    const struct shelf *shelf = shelf_of(catalog, endpoint);

    return catalog_find_among(shelf->tools, shelf->count + shelf->item_count, name);
}

const struct tool *catalog_entries(const struct catalog *catalog, const struct endpoint *endpoint,
                                   size_t *count)
{
    const struct shelf *shelf = shelf_of(catalog, endpoint);

    *count = shelf->count + shelf->item_count;
    return shelf->tools;
}

const struct tool *catalog_tools(const struct catalog *catalog, const struct endpoint *endpoint,
                                 size_t *count)
{
    *count = shelf_of(catalog, endpoint)->count;
    return shelf_of(catalog, endpoint)->tools;
}

bool catalog_has_jobs(const struct catalog *catalog, const struct endpoint *endpoint)
{
    return shelf_of(catalog, endpoint)->has_jobs;
}

const struct search_mode *catalog_search_mode(const struct catalog *catalog,
                                              const struct endpoint *endpoint)
{
    return shelf_of(catalog, endpoint)->search_mode;
}
