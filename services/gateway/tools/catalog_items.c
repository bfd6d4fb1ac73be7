/* Loads an endpoint's prompts, resources, templates and instructions. */
#include <stdlib.h>
#include <string.h>

#include "services/gateway/tools/catalog_shelf.h"

#define SUFFIX_DIGITS 12

static const struct error *load_item(struct arena *arena, const struct lock_item *item,
                                     const struct schema **of_reads, struct tool *out)
{
    const cJSON *definition = json_get(item->entry, "definition");

    *out = (struct tool){
        .kind = item->kind,
        .name = item->traits.name,
        .key = json_get_text_or(definition, mcp_kinds[item->kind].key, ""),
        .backend = item->backend,
        .entry = item->entry,
        .traits = item->traits,
        .definition = definition,
        .binding = json_get(item->entry, "binding"),
        .input_schema = item->kind == MCP_PROMPT ? NULL : *of_reads,
        .is_unlisted = item->is_unlisted,
    };
    if (!out->input_schema)
        TRY(schema_compile(arena, lock_item_schema(arena, item->entry), &out->input_schema));
    if (item->kind != MCP_PROMPT)
        *of_reads = out->input_schema;
    return NULL;
}

static bool shares_name(const struct tool *items, size_t count, size_t i)
{
    return (i > 0 && text_equal(items[i - 1].traits.name, items[i].traits.name)) ||
           (i + 1 < count && text_equal(items[i + 1].traits.name, items[i].traits.name));
}

/* The suffix depends on nothing but the item, so a kill switch never moves to another. */
static const struct error *make_names_unique(struct arena *arena, struct tool *items, size_t count)
{
    catalog_sort(items, count);
    for (size_t i = 0; i < count; i++) {
        const char *identity;

        if (!shares_name(items, count, i))
            continue;
        identity = list_key(
            arena, LIST(items[i].backend->name, mcp_kinds[items[i].kind].noun, items[i].key));
        items[i].name = text_format(arena, "%s:%.*s", items[i].name, SUFFIX_DIGITS,
                                    sha256_hex(arena, str_of(identity)));
    }
    catalog_sort(items, count);
    for (size_t i = 1; i < count; i++)
        if (text_equal(items[i - 1].name, items[i].name))
            return error_say(arena, &error_setup, "two items are named %s", items[i].name);
    return NULL;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(const struct tool *const *)a)->key, (*(const struct tool *const *)b)->key);
}

static const struct tool *find_by_key(struct catalog_items items, const char *key)
{
    const struct tool *wanted = &(struct tool){.key = key};
    const struct tool *const *found =
        (const struct tool *const *)bsearch((const void *)&wanted, (const void *)items.each,
                                            items.count, sizeof(const struct tool *), compare_keys);

    return found ? *found : NULL;
}

static const struct error *index_kind(struct arena *arena, struct shelf *shelf, enum mcp_kind kind)
{
    const struct tool *items = shelf->tools + shelf->count;
    struct catalog_items *index = &shelf->by_kind[kind];

    index->each = ARENA_ARRAY(arena, const struct tool *, shelf->item_count);
    if (!index->each)
        return &error_no_memory;
    for (const struct tool *item = items; item < items + shelf->item_count; item++)
        if (item->kind == kind && !item->is_unlisted)
            index->each[index->count++] = item;
    qsort((void *)index->each, index->count, sizeof(const struct tool *), compare_keys);
    return NULL;
}

/* No hash covers an endpoint's list, so it must name each selected item once. */
static const struct error *check_list(struct arena *arena, const struct shelf *shelf,
                                      enum mcp_kind kind)
{
    const char *list = mcp_kinds[kind].section;
    const cJSON *names = json_get(shelf->locked, list);
    bool *is_named = ARENA_ARRAY(arena, bool, shelf->count + shelf->item_count);
    const cJSON *name;

    if (!is_named)
        return &error_no_memory;
    cJSON_ArrayForEach(name, names) {
        struct str key = str_of(json_text(name));
        struct str backend = str_cut(&key, '/');
        const struct tool *item = find_by_key(shelf->by_kind[kind], key.data);

        if (!item || !str_is(backend, item->backend->name) || is_named[item - shelf->tools])
            return shelf_was_edited(arena, shelf, list);
        is_named[item - shelf->tools] = true;
    }
    return json_count(names) == shelf->by_kind[kind].count ? NULL
                                                           : shelf_was_edited(arena, shelf, list);
}

static const struct error *load_instructions(struct arena *arena, const struct catalog *catalog,
                                             struct shelf *shelf)
{
    const cJSON *names = json_get(shelf->locked, "instructions");
    struct instructions *list = ARENA_ARRAY(arena, struct instructions, json_count(names) + 1);
    size_t count = 0;

    if (!list)
        return &error_no_memory;
    for (const struct backend *backend = catalog->config->backends; backend->name; backend++) {
        const cJSON *entry = catalog_section(catalog, backend, "instructions");
        const char *text = json_get_text(json_get(entry, "definition"), "text");

        if (!json_has_text(names, backend->name) || !backend->upstream ||
            !backend->upstream->shares_instructions || !endpoint_exposes(shelf->endpoint, backend))
            continue;
        TRY(catalog_check_entry(arena, backend, "instructions", entry, text != NULL));
        list[count++] = (struct instructions){backend, text};
    }
    shelf->instructions = list;
    return count == json_count(names) ? NULL : shelf_was_edited(arena, shelf, "instructions");
}

const struct error *shelf_load_items(struct arena *arena, const struct catalog *catalog,
                                     const struct lock_item *items, struct shelf *shelf)
{
    struct tool *loaded = shelf->tools + shelf->count;
    const struct schema *of_reads = NULL; /* which all have the same one */

    for (size_t i = 0; i < shelf->item_count; i++)
        TRY(load_item(arena, &items[i], &of_reads, &loaded[i]));
    TRY(make_names_unique(arena, loaded, shelf->item_count));
    for (enum mcp_kind kind = MCP_PROMPT; kind < MCP_KIND_COUNT; kind++) {
        TRY(index_kind(arena, shelf, kind));
        TRY(check_list(arena, shelf, kind));
    }
    return load_instructions(arena, catalog, shelf);
}

struct catalog_items catalog_items(const struct catalog *catalog, const struct endpoint *endpoint,
                                   enum mcp_kind kind)
{
    return shelf_of(catalog, endpoint)->by_kind[kind];
}

const struct tool *catalog_find_item(const struct catalog *catalog, const struct endpoint *endpoint,
                                     enum mcp_kind kind, const char *key)
{
    return find_by_key(catalog_items(catalog, endpoint, kind), key);
}

bool catalog_upstream_can(const struct catalog *catalog, const struct backend *backend,
                          const char *capability)
{
    return json_get_bool_or(catalog_section(catalog, backend, "capabilities"), capability, false);
}

const struct instructions *catalog_instructions(const struct catalog *catalog,
                                                const struct endpoint *endpoint)
{
    return shelf_of(catalog, endpoint)->instructions;
}
