#include "common/config/hooks.h"

#include "common/config/sections.h"
#include "common/http/url.h"

const char *hook_point_name(enum hook_point point)
{
    static const char *const names[HOOK_POINT_COUNT] = {
        [HOOK_ACCESS] = "access", [HOOK_PRE] = "pre", [HOOK_POST] = "post"};

    return names[point];
}

bool hook_runs_at(const struct hook *hook, enum hook_point point, const struct endpoint *endpoint)
{
    return hook->is_at[point] &&
           (!hook->endpoints || list_contains(hook->endpoints, endpoint->name));
}

static int read_number(struct reader *r, const cJSON *entry, const char *key)
{
    const char *reference =
        text_format(r->arena, "#/properties/hooks/additionalProperties/properties/%s", key);
    const cJSON *published = json_pointer(r->arena, r->document->schema, reference);

    return (int)json_get_int_or(entry, key, json_get_int_or(published, "default", 0));
}

static void read_address(struct reader *r, const cJSON *entry, struct hook *hook)
{
    const char *url = read_url(r, json_get(entry, "url"), URL_HTTP);

    hook->url = url ? url_without_trailing_slash(r->arena, url) : NULL;
    hook->secret = read_header_secret(r, json_get(entry, "secret"));
}

static void read_hook(struct reader *r, const struct config *config, const cJSON *entry,
                      struct hook *hook)
{
    *hook = (struct hook){
        .name = entry->string,
        .endpoints = read_endpoint_names(r, config, json_get(entry, "endpoints")),
        .tools = read_selectors(r, config, json_get(entry, "tools")),
        .fails_open = text_equal(json_get_text(entry, "fail"), "open"),
        .timeout_seconds = read_number(r, entry, "timeout_seconds"),
        .retries = read_number(r, entry, "retries"),
        .cache_seconds = read_number(r, entry, "cache_seconds"),
    };
    for (enum hook_point point = 0; point < HOOK_POINT_COUNT; point++)
        hook->is_at[point] = json_has_text(json_get(entry, "at"), hook_point_name(point));
    if (json_get(entry, "cache_seconds") && !hook->is_at[HOOK_ACCESS])
        reader_fail(r, json_get(entry, "cache_seconds"),
                    "only the answers of an access hook are cached; remove cache_seconds");
    if (reader_locates_backends(r))
        read_address(r, entry, hook);
}

const struct hooks *read_hooks(struct reader *r, const struct config *config)
{
    const cJSON *section = json_get(r->document->root, "hooks");
    struct hook *items = ARENA_ARRAY(r->arena, struct hook, json_count(section) + 1);
    struct hooks *hooks = ARENA_NEW(r->arena, struct hooks);
    const cJSON *entry;

    if (!hooks || !items)
        return NULL;
    hooks->items = items;
    cJSON_ArrayForEach(entry, section)
        read_hook(r, config, entry, &items[hooks->count++]);
    return hooks;
}
