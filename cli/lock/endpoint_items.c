/* An endpoint's prompts, resources, templates and instructions. */
#include "cli/lock/endpoint.h"
#include "cli/lock/uris.h"

struct listing {
    const struct locker *locker;
    cJSON *keys[MCP_KIND_COUNT]; /* each maps what clients see to "backend/key" */
};

static const struct error *expose_item(const struct listing *listing, enum mcp_kind kind,
                                       const cJSON *at, struct tool_traits item)
{
    const struct locker *l = listing->locker;
    const char *qualified = text_format(l->arena, "%s/%s", item.backend, item.name);
    const char *earlier = json_get_text(listing->keys[kind], item.name);

    if (!earlier)
        json_add(l->arena, listing->keys[kind], J_TEXT(item.name, qualified));
    else if (!text_equal(earlier, qualified))
        return LOCK_FAIL(l, at, "the %s %s and %s have the same %s; give one backend a prefix",
                         mcp_kinds[kind].section, earlier, qualified,
                         kind == MCP_PROMPT ? "name" : "URI");
    return NULL;
}

static const char *why_nothing(struct arena *arena, const struct backend *backend,
                               enum mcp_kind kind, const struct candidate *skipped)
{
    if (!backend->upstream)
        return "only an MCP server has them";
    if (skipped)
        return text_format(arena, "one was skipped: %s", skipped->skipped);
    return kind == MCP_PROMPT ? "a prompt has the name that the server gives it, after any prefix"
                              : "write the server's own URI or URI template, without a prefix";
}

/* One selector stands for the kinds from `first` to `last`. */
static const struct error *expose(const struct listing *listing,
                                  const struct tool_selector *selector, enum mcp_kind first,
                                  enum mcp_kind last)
{
    const struct locker *l = listing->locker;
    const struct locked_backend *backend = lock_backend_of(l, selector->backend);
    const struct candidate *skipped = NULL;
    bool matched = backend->is_kept;

    for (enum mcp_kind kind = first; kind <= last && selector->backend->upstream; kind++) {
        for (const struct candidate *item = backend->items[kind]; item->original_name; item++) {
            if (!lock_selects_item(selector, kind, item))
                continue;
            matched = matched || item->entry || item->is_blocked;
            if (item->entry)
                TRY(expose_item(listing, kind, selector->written, item->traits));
            else
                skipped = item;
        }
    }
    return matched ? NULL
                   : LOCK_FAIL(l, selector->written, "%s matches no %s; %s",
                               json_text(selector->written), mcp_kinds[first].noun,
                               why_nothing(l->arena, selector->backend, first, skipped));
}

static void add_list(struct arena *arena, cJSON *section, const char *name, const cJSON *values)
{
    cJSON *list = json_new_array(arena);
    const cJSON *value;

    cJSON_ArrayForEach(value, values)
        json_add(arena, list, J_VALUE(NULL, value));
    if (json_count(list))
        json_add(arena, section, J_VALUE(name, list));
}

static const cJSON *instructing_backends(const struct locker *l, const struct endpoint *endpoint)
{
    cJSON *names = json_new_array(l->arena);

    for (const struct backend *backend = l->config->backends; backend->name; backend++)
        if (endpoint_exposes(endpoint, backend) &&
            json_get(lock_backend_of(l, backend)->section, "instructions"))
            json_add(l->arena, names, J_TEXT(NULL, backend->name));
    return names;
}

const struct error *lock_endpoint_items(const struct locker *l, const struct endpoint *endpoint,
                                        cJSON *section)
{
    struct listing listing = {.locker = l};
    const struct tool_selector *selector;

    for (int kind = MCP_PROMPT; kind < MCP_KIND_COUNT; kind++)
        listing.keys[kind] = json_new_object(l->arena);
    for (selector = endpoint->prompts; selector && selector->backend; selector++)
        TRY(expose(&listing, selector, MCP_PROMPT, MCP_PROMPT));
    for (selector = endpoint->resources; selector && selector->backend; selector++)
        TRY(expose(&listing, selector, MCP_RESOURCE, MCP_TEMPLATE));
    TRY(lock_check_uris(l, endpoint));
    for (int kind = MCP_PROMPT; kind < MCP_KIND_COUNT; kind++)
        add_list(l->arena, section, mcp_kinds[kind].section, listing.keys[kind]);
    add_list(l->arena, section, "instructions", instructing_backends(l, endpoint));
    return NULL;
}
