/* Which of the catalog's entries answers for a URI. */
#include <string.h>

#include "common/mcp/uri_template.h"
#include "services/gateway/guard/visibility.h"
#include "services/gateway/tools/items.h"

/* How a lenient server may read the URI. */
struct spellings {
    const char *given;
    const char *bare; /* without its query and fragment */
    const char *folded;
    const char *bare_folded;
};

static const struct catalog *catalog_of(const struct call *call)
{
    return gateway_of(call->req)->catalog;
}

static const struct tool *closest_template(const struct call *call, const char *uri)
{
    struct catalog_items templates =
        catalog_items(catalog_of(call), call->caller->endpoint, MCP_TEMPLATE);
    const struct tool *best = NULL;

    for (size_t i = 0; i < templates.count; i++) {
        const struct tool *one = templates.each[i];

        if (uri_template_matches(one->key, uri) &&
            (!best || uri_template_literal_bytes(one->key) > uri_template_literal_bytes(best->key)))
            best = one;
    }
    return best;
}

static const struct tool *unlisted_under_prefix(const struct call *call, const char *uri)
{
    size_t count;
    const struct tool *all = catalog_entries(catalog_of(call), call->caller->endpoint, &count);

    for (const struct tool *one = all; one < all + count; one++)
        if (one->is_unlisted && uri_template_matches(one->key, uri))
            return one;
    return NULL;
}

static bool may_mean(const struct spellings *uri, enum mcp_kind kind,
                     const struct locked_uri *locked)
{
    if (kind == MCP_RESOURCE)
        return text_equal(locked->folded, uri->folded) ||
               text_equal(locked->folded, uri->bare_folded);
    return uri_template_matches(locked->key, uri->given) ||
           uri_template_matches(locked->key, uri->bare) ||
           uri_template_matches(locked->folded, uri->folded) ||
           uri_template_matches(locked->folded, uri->bare_folded);
}

static size_t closeness(enum mcp_kind kind, const char *key)
{
    return kind == MCP_RESOURCE ? SIZE_MAX : uri_template_literal_bytes(key);
}

/* Whatever else of the backend's fits the URI as closely must be open to the caller too, and the
 * closest answers for it. *found becomes NULL, or what is hidden, if one is not. */
static const struct error *yield_to_closer(struct call *call, const struct spellings *uri,
                                           enum mcp_kind kind, const struct tool **found,
                                           bool *is_open)
{
    struct locked_uris locked = catalog_uris(catalog_of(call), (*found)->backend, kind);

    for (size_t i = 0; *found && *is_open && i < locked.count; i++) {
        const char *key = locked.each[i].key;
        size_t best = closeness((*found)->kind, (*found)->key);
        const struct tool *rival;

        if (!may_mean(uri, kind, &locked.each[i]) || closeness(kind, key) < best)
            continue;
        rival = catalog_find_item(catalog_of(call), call->caller->endpoint, kind, key);
        rival = rival && rival->backend == (*found)->backend ? rival : NULL;
        TRY(visibility_of(call, rival, is_open));
        if (!*is_open || closeness(kind, key) > best || (*found)->is_unlisted)
            *found = rival;
    }
    return NULL;
}

static const struct error *find_by_pattern(struct call *call, const char *uri,
                                           const struct tool **out)
{
    const char *bare = str_copy(call->arena, (struct str){uri, strcspn(uri, "?#")});
    struct spellings spellings = {uri, bare, uri_fold(call->arena, uri),
                                  uri_fold(call->arena, bare)};
    bool is_open;

    *out = closest_template(call, uri);
    if (!*out)
        *out = unlisted_under_prefix(call, uri);
    TRY(visibility_of(call, *out, &is_open));
    for (enum mcp_kind kind = MCP_TEMPLATE; *out && is_open && kind >= MCP_RESOURCE; kind--)
        TRY(yield_to_closer(call, &spellings, kind, out, &is_open));
    return error_if_arena_failed(call->arena);
}

const struct error *items_find_resource(struct call *call, const char *uri,
                                        struct found_resource *out)
{
    const struct tool *found =
        catalog_find_item(catalog_of(call), call->caller->endpoint, MCP_RESOURCE, uri);

    *out = (struct found_resource){0};
    if (!found && uri_is_plain(uri))
        TRY(find_by_pattern(call, uri, &found));
    TRY(visibility_confirm_item(call, found, &out->tool));
    if (out->tool)
        out->own_uri = uri + strlen(lock_uri_prefix(call->arena, out->tool->backend));
    return error_if_arena_failed(call->arena);
}
