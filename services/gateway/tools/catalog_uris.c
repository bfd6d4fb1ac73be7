/* What the lock holds of each backend's items, exposed or not. A URI that an endpoint leaves out
 * must be known too, or a template would let it in again. */
#include <stdlib.h>
#include <string.h>

#include "common/mcp/uri_template.h"
#include "services/gateway/tools/catalog_shelf.h"

#define URI_KINDS 2

static struct locked_uris *uris_of(const struct catalog *catalog, const struct backend *backend,
                                   enum mcp_kind kind)
{
    return &catalog
                ->uris[URI_KINDS * (backend - catalog->config->backends) + (kind == MCP_TEMPLATE)];
}

static bool is_sound(struct arena *arena, const struct backend *backend, enum mcp_kind kind,
                     const cJSON *entry)
{
    const cJSON *binding = json_get(entry, "binding");
    const char *key = json_get_text(json_get(entry, "definition"), mcp_kinds[kind].key);

    return backend->upstream && text_equal(key, entry->string) && json_get_text(binding, "name") &&
           json_get_text(binding, "pin") && text_equal(json_get_text(entry, "risk"), "read") &&
           (kind == MCP_PROMPT || text_starts_with(key, lock_uri_prefix(arena, backend)));
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct locked_uri *)a)->key, ((const struct locked_uri *)b)->key);
}

static const struct error *index_uris(struct arena *arena, const cJSON *entries,
                                      struct locked_uris *out)
{
    const cJSON *entry;

    out->each = ARENA_ARRAY(arena, struct locked_uri, json_count(entries));
    if (!out->each)
        return &error_no_memory;
    cJSON_ArrayForEach(entry, entries)
        out->each[out->count++] = (struct locked_uri){entry->string, uri_fold(arena, entry->string),
                                                      json_get(entry, "definition")};
    qsort(out->each, out->count, sizeof(*out->each), compare_keys);
    return NULL;
}

static const struct error *load_kind(struct arena *arena, const struct catalog *catalog,
                                     const struct backend *backend, enum mcp_kind kind)
{
    const cJSON *entries = catalog_section(catalog, backend, mcp_kinds[kind].section);
    const cJSON *entry;

    cJSON_ArrayForEach(entry, entries)
        TRY(catalog_check_entry(arena, backend, str_of(entry->string).data, entry,
                                is_sound(arena, backend, kind, entry)));
    return kind == MCP_PROMPT ? NULL : index_uris(arena, entries, uris_of(catalog, backend, kind));
}

const struct error *catalog_load_uris(struct arena *arena, struct catalog *catalog)
{
    const struct config *config = catalog->config;
    size_t backends = json_count(json_get(config->document.root, "backends"));

    catalog->uris = ARENA_ARRAY(arena, struct locked_uris, URI_KINDS * backends);
    if (!catalog->uris)
        return &error_no_memory;
    for (const struct backend *backend = config->backends; backend->name; backend++)
        for (enum mcp_kind kind = MCP_PROMPT; kind < MCP_KIND_COUNT; kind++)
            TRY(load_kind(arena, catalog, backend, kind));
    return NULL;
}

struct locked_uris catalog_uris(const struct catalog *catalog, const struct backend *backend,
                                enum mcp_kind kind)
{
    return *uris_of(catalog, backend, kind);
}

const cJSON *catalog_locked_resource(const struct catalog *catalog, const struct backend *backend,
                                     const char *uri)
{
    struct locked_uris uris = catalog_uris(catalog, backend, MCP_RESOURCE);
    const struct locked_uri *found = bsearch(&(struct locked_uri){.key = uri}, uris.each,
                                             uris.count, sizeof(*uris.each), compare_keys);

    return found ? found->definition : NULL;
}
