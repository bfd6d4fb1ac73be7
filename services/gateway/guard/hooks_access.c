#include "services/gateway/guard/hooks.h"
#include "services/gateway/guard/hooks_caller.h"

/* One answer covers the endpoint's whole list, so it serves lists, searches and calls alike. All
 * that the hook is told is fixed for a connection, except the scope, which a refresh can narrow.
 * *out is NULL if the hook failed open. */
static const struct error *recall_or_ask(struct call *call, const struct hook *hook,
                                         const char **out)
{
    struct cache *cache = gateway_of(call->req)->hooks->visibilities;
    const struct caller *caller = call->caller;
    bool is_cached = hook->cache_seconds && caller->connection_id;
    const char *key =
        list_key(call->arena, LIST(hook->name, caller->connection_id, caller->scopes));
    uint64_t ticket = cache_ticket(cache);
    struct hook_answer answer;

    *out = is_cached ? cache_get(cache, call->arena, key) : NULL;
    if (*out)
        return error_if_arena_failed(call->arena);
    TRY(hooks_caller_ask(call, &(struct hook_question){.hook = hook, .point = HOOK_ACCESS},
                         &answer));
    *out = answer.visibility;
    if (is_cached && *out)
        cache_put(cache, call->arena, ticket,
                  (struct cache_entry){
                      .key = key, .value = *out, .ttl_ms = (int64_t)hook->cache_seconds * 1000});
    return NULL;
}

static const struct error *filter_by(struct call *call, const struct hook *hook,
                                     const struct tool *tools, size_t count, bool *visible)
{
    const struct catalog *catalog = gateway_of(call->req)->catalog;
    const struct endpoint *endpoint = call->caller->endpoint;
    const char *visibility = NULL;
    size_t total;
    const struct tool *all = catalog_entries(catalog, endpoint, &total);

    for (size_t i = 0; i < count; i++) {
        const struct tool *listed;

        if (!visible[i] || !hooks_cover(hook, &tools[i]))
            continue;
        if (!visibility)
            TRY(recall_or_ask(call, hook, &visibility));
        if (!visibility)
            return NULL;
        listed = catalog_find(catalog, endpoint, tools[i].name);
        visible[i] = listed && visibility[listed - all] == HOOK_SHOWN;
    }
    return NULL;
}

const struct error *hooks_filter(struct call *call, const struct tool *tools, size_t count,
                                 bool *visible)
{
    const struct hooks *hooks = config_of(call->req)->hooks;

    for (const struct hook *hook = hooks->items; hook < hooks->items + hooks->count; hook++)
        if (hook_runs_at(hook, HOOK_ACCESS, call->caller->endpoint))
            TRY(filter_by(call, hook, tools, count, visible));
    return NULL;
}
