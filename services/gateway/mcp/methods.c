#include "services/gateway/mcp/methods.h"

#include "services/gateway/guard/visibility.h"
#include "services/gateway/mcp/bare_call.h"
#include "services/gateway/mcp/cancellation.h"
#include "services/gateway/mcp/instructions.h"
#include "services/gateway/mcp/item_call.h"
#include "services/gateway/mcp/item_lists.h"
#include "services/gateway/mcp/logging.h"
#include "services/gateway/mcp/session.h"
#include "services/gateway/mcp/subscriptions.h"
#include "services/gateway/mcp/tasks.h"
#include "services/gateway/mcp/tool_call.h"
#include "services/gateway/upstream/answers.h"

enum era {
    LEGACY = 1,
    NEWEST_LEGACY = 2, /* which is LEGACY too */
    MODERN = 4,
};

static int eras_of(const struct mcp_message *m)
{
    if (m->is_modern)
        return MODERN;
    return text_equal(m->revision, MCP_NEWEST_LEGACY) ? LEGACY | NEWEST_LEGACY : LEGACY;
}

static const cJSON *server_info(const struct mcp_message *m)
{
    return JSON(m->req->arena, J_TEXT("name", "tenantgate"),
                J_TEXT("title", config_of(m->req)->name), J_TEXT("version", TENANTGATE_VERSION));
}

static void describe_server(struct mcp_message *m, const char *revision)
{
    int64_t ttl_ms = MCP_CACHE_TTL_MS;
    struct arena *arena = m->req->arena;
    cJSON *capabilities = JSON(arena, J_VALUE("tools", json_new_object(arena)));

    mcp_items_advertise(m, capabilities);
    mcp_tasks_advertise(m, revision, capabilities);
    mcp_subscriptions_advertise(m, capabilities);
    m->result = JSON(arena, J_VALUE("capabilities", capabilities),
                     J_TEXT("instructions", mcp_instructions(m, &ttl_ms)));
    mcp_allow_caching(m, ttl_ms);
}

static const struct error *initialize(struct mcp_message *m)
{
    const char *asked = json_get_text(m->params, "protocolVersion");
    const char *agreed = mcp_is_legacy(asked) ? asked : MCP_NEWEST_LEGACY;
    struct arena *arena = m->req->arena;

    if (!asked)
        return error_say(arena, &mcp_invalid_params, "initialize needs a protocolVersion.");
    session_begin(m);
    describe_server(m, agreed);
    json_add(arena, m->result, J_TEXT("protocolVersion", agreed));
    json_add(arena, m->result, J_VALUE("serverInfo", server_info(m)));
    return NULL;
}

static const struct error *discover(struct mcp_message *m)
{
    describe_server(m, MCP_MODERN);
    json_add(m->req->arena, m->result, J_LIST("supportedVersions", mcp_revisions));
    return NULL;
}

static const struct error *ping(struct mcp_message *m)
{
    m->result = json_new_object(m->req->arena);
    return NULL;
}

static const struct error *list_tools(struct mcp_message *m)
{
    struct call call = bare_call_for(m);
    const char *tools;
    bool *visible;

    if (*json_get_text_or(m->params, "cursor", ""))
        return error_say(m->req->arena, &mcp_invalid_params,
                         "The cursor is not valid: the list has one page.");
    call.failure = visibility_list_offered(&call, &visible);
    if (call.failure)
        return bare_call_refuse(m, &call);
    tools = catalog_list(gateway_of(m->req)->catalog, call.arena, m->caller->endpoint, visible,
                         eras_of(m) & NEWEST_LEGACY);
    TRY(charge_add(&m->req->charge, str_of(tools).len));
    m->result = JSON(m->req->arena, J_RAW("tools", tools));
    mcp_allow_caching(m, visibility_lifetime_ms(&call, MCP_CACHE_TTL_MS));
    return NULL;
}

static const struct {
    const char *name;
    int eras;
    const struct error *(*run)(struct mcp_message *message);
} methods[] = {
    {"tools/call", LEGACY | MODERN, mcp_call_tool},
    {"tools/list", LEGACY | MODERN, list_tools},
    {"prompts/get", LEGACY | MODERN, mcp_get_prompt},
    {"prompts/list", LEGACY | MODERN, mcp_list_prompts},
    {"resources/read", LEGACY | MODERN, mcp_read_resource},
    {"resources/list", LEGACY | MODERN, mcp_list_resources},
    {"resources/templates/list", LEGACY | MODERN, mcp_list_templates},
    {"completion/complete", LEGACY | MODERN, mcp_complete},
    {"initialize", LEGACY, initialize},
    {"ping", LEGACY, ping},
    {"server/discover", MODERN, discover},
    {"subscriptions/listen", MODERN, mcp_listen},
    {"resources/subscribe", LEGACY, mcp_subscribe},
    {"resources/unsubscribe", LEGACY, mcp_unsubscribe},
    {"logging/setLevel", LEGACY, mcp_set_log_level},
    {"tasks/get", NEWEST_LEGACY | MODERN, mcp_tasks_get},
    {"tasks/cancel", NEWEST_LEGACY | MODERN, mcp_tasks_cancel},
    {"tasks/result", NEWEST_LEGACY, mcp_tasks_result},
    {"tasks/list", NEWEST_LEGACY, mcp_tasks_list},
    {"tasks/update", MODERN, mcp_tasks_update},
};

/* Only modern results may have these: a legacy client refuses an empty result that holds them. */
static void add_modern_members(struct mcp_message *m)
{
    struct arena *arena = m->req->arena;
    cJSON *meta = JSON(arena, J_VALUE(MCP_META("serverInfo"), server_info(m)));
    const cJSON *own_meta = json_get(m->result, "_meta");
    const cJSON *member;

    cJSON_ArrayForEach(member, own_meta)
        json_add(arena, meta, J_VALUE(member->string, member));
    json_set(arena, m->result, J_VALUE("_meta", meta));
    if (!json_get(m->result, "resultType"))
        json_add(arena, m->result, J_TEXT("resultType", "complete"));
}

const struct error *mcp_dispatch(struct mcp_message *m)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (!text_equal(methods[i].name, m->method) || !(methods[i].eras & eras_of(m)))
            continue;
        request_note(m->req, LOG_TEXT("mcp_method", methods[i].name));
        TRY(methods[i].run(m));
        if (m->is_modern)
            add_modern_members(m);
        return NULL;
    }
    return &mcp_method_not_found;
}

const struct error *mcp_accept(struct mcp_message *m)
{
    if (m->response)
        return answers_pass_back(m);
    return text_equal(m->method, "notifications/cancelled") ? mcp_cancel(m) : NULL;
}
