#include "common/config/sections.h"
#include "common/http/url.h"

#define RECHECK_SECONDS 300

static const char *const api_keys[] = {"openapi", "url", "hosts", "profile", "error_fields", NULL};
static const char *const api_tool_keys[] = {"arguments", "result_fields", "paging", "job", NULL};
static const char *const upstream_keys[] = {
    "lock_auth",       "trust_hints", "sampling",         "instructions",
    "recheck_seconds", "accept",      "private_networks", NULL,
};

static void check_api(struct reader *r, const cJSON *entry)
{
    static const char why[] = "is for a backend with mcp; remove it";

    if (!json_get(entry, "openapi") || !json_get(entry, "url"))
        reader_fail(r, entry, "give this backend openapi and url, or else mcp");
    reader_refuse_keys(r, entry, upstream_keys, why);
    reader_refuse_keys(r, json_get(entry, "auth"), LIST("oauth"),
                       "is for a backend with mcp; name a provider instead");
}

static void check_upstream(struct reader *r, const cJSON *entry, const struct backend *backend)
{
    static const char why[] = "is for a backend with openapi; remove it, or mcp";
    const cJSON *overrides = json_get(entry, "tools");
    const cJSON *settings;

    reader_refuse_keys(r, entry, api_keys, why);
    cJSON_ArrayForEach(settings, overrides)
        reader_refuse_keys(r, settings, api_tool_keys, why);
    for (const struct bind *bind = backend->binds; bind && bind->name; bind++) {
        if (bind->place != BIND_HEADER)
            reader_fail(r, bind->written, "an MCP server can be bound only by a header");
        if (text_starts_with(text_lower(r->arena, bind->name), "mcp-"))
            reader_fail(r, bind->written, "MCP sets this header itself; choose another name");
    }
}

void read_upstream(struct reader *r, const cJSON *entry, struct backend *backend)
{
    struct upstream *upstream;

    if (!json_get(entry, "mcp")) {
        check_api(r, entry);
        return;
    }
    check_upstream(r, entry, backend);
    backend->upstream = upstream = ARENA_NEW(r->arena, struct upstream);
    if (!upstream)
        return;
    *upstream = (struct upstream){
        .trusts_hints = json_get_bool_or(entry, "trust_hints", false),
        .allows_sampling = json_get_bool_or(entry, "sampling", false),
        .shares_instructions = json_get_bool_or(entry, "instructions", true),
        .uses_oauth = json_get(json_get(entry, "auth"), "oauth") != NULL,
        .recheck_seconds = (int)json_get_int_or(entry, "recheck_seconds", RECHECK_SECONDS),
        .accepted = read_list(r, json_get(entry, "accept"), NULL),
        .private_networks = read_networks(r, json_get(entry, "private_networks")),
    };
    if (reader_locates_backends(r))
        upstream->whole_url.reveal = read_url(r, json_get(entry, "mcp"), URL_QUERY);
    backend->url = url_without_query(r->arena, upstream->whole_url.reveal);
}
