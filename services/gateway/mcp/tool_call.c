#include "services/gateway/mcp/tool_call.h"

#include "common/base/clock.h"
#include "services/gateway/guard/marks.h"
#include "services/gateway/mcp/tasks.h"
#include "services/gateway/mcp/tool_result.h"
#include "services/gateway/oauth/metadata.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/pipeline.h"
#include "services/gateway/tools/search.h"

#define LINK_REQUEST "link"

/* Request state is the client's to carry, so it is sealed to one call on one connection. */
#define STATE_BINDING(call)                                                \
    BOUND_TO("request state", (call)->caller->connection_id, (call)->name, \
             sha256_hex((call)->arena,                                     \
                        str_of(json_print_comparable((call)->arena, (call)->arguments))))

/* In the order in which a call meets them. Each is offered once, and after that comes as text. */
enum link_kind {
    LINK_NONE,
    LINK_GRANT,
    LINK_APPROVAL,
};

static enum link_kind link_of(const struct call *call)
{
    if (!call->link.url)
        return LINK_NONE;
    return call->link.provider ? LINK_GRANT : LINK_APPROVAL;
}

/* ChatGPT starts a new authorization when it sees this, and that collects a tied grant. */
static void suggest_reauthorizing(struct mcp_message *m, const struct provider *provider)
{
    struct arena *arena = m->req->arena;
    const struct error *reason =
        error_say(arena, &error_insufficient_scope, "Your account must be connected.");

    if (provider->tied_to)
        json_add(arena, m->result,
                 J_VALUE("_meta", JSON(arena, J_LIST("mcp/www_authenticate",
                                                     LIST(metadata_challenge(m->req, reason))))));
}

/* With no `requests`, a client that still wants the call repeats it at once. */
static cJSON *ask_to_repeat(const struct call *call, enum link_kind offered, const cJSON *requests)
{
    struct arena *arena = call->arena;
    int64_t expires_at = clock_unix() + config_of(call->req)->seconds.flow;
    const char *state = text_format(arena, "%d %lld", (int)offered, (long long)expires_at);

    return JSON(arena, J_TEXT("resultType", "input_required"), J_VALUE("inputRequests", requests),
                J_TEXT("requestState", keyring_seal(gateway_of(call->req)->keys, arena,
                                                    STATE_BINDING(call), state)));
}

static cJSON *ask_to_open_link(const struct call *call)
{
    struct arena *arena = call->arena;
    const char *message =
        call->link.provider
            ? text_format(arena, "Connect your %s account to continue.", call->link.provider->title)
            : text_format(arena, "Review and approve this call of %s to continue.",
                          call->tool->name);
    const cJSON *params = JSON(arena, J_TEXT("mode", "url"), J_TEXT("url", call->link.url),
                               J_TEXT("message", message));
    const cJSON *request =
        JSON(arena, J_TEXT("method", "elicitation/create"), J_VALUE("params", params));

    return ask_to_repeat(call, link_of(call), JSON(arena, J_VALUE(LINK_REQUEST, request)));
}

/* "accept" means that the person agreed to open the link, not that they have finished. Clients
 * repeat the call at once, so it waits for them. */
static const struct error *read_answer_to_link(const struct mcp_message *m, struct call *call,
                                               enum link_kind *offered)
{
    const cJSON *answer = json_get(json_get(m->params, "inputResponses"), LINK_REQUEST);
    struct str state =
        str_of(keyring_open(gateway_of(m->req)->keys, call->arena, STATE_BINDING(call),
                            json_get_text(m->params, "requestState")));
    int64_t expires_at;
    int64_t kind;

    if (!str_to_int(str_cut(&state, ' '), LINK_APPROVAL, &kind) ||
        !str_to_int(state, INT64_MAX, &expires_at))
        return error_say(call->arena, &mcp_invalid_params,
                         "The requestState does not belong to this call.");
    *offered = (enum link_kind)kind;
    call->may_wait_at_link =
        expires_at > clock_unix() && text_equal(json_get_text(answer, "action"), "accept");
    return NULL;
}

static const struct error *read_call(const struct mcp_message *m, struct call *call)
{
    const cJSON *arguments = json_get(m->params, "arguments");

    *call = (struct call){
        .req = m->req,
        .arena = m->req->arena,
        .caller = m->caller,
        .name = json_get_text(m->params, "name"),
        .arguments = json_kind(arguments) > JSON_NULL ? arguments : json_new_object(m->req->arena),
        .deadline_ms = m->deadline_ms,
    };
    if (!call->name || json_kind(call->arguments) != JSON_OBJECT)
        return error_say(call->arena, &mcp_invalid_params,
                         "tools/call needs a name, and arguments that are an object.");
    return NULL;
}

/* A search, or a use_tool that names no tool. */
static const struct error *answer_without_backend(struct mcp_message *m, struct call *call)
{
    if (mcp_tasks_is_demanded(m) && !call->failure)
        return pipeline_refuse(call, mcp_tasks_refuse(call));
    TRY(pipeline_run(call));
    if (mcp_tasks_is_demanded(m))
        return tool_result_as_error(m, call);
    m->result = tool_result(call->arena, call);
    return NULL;
}

const struct error *mcp_call_tool(struct mcp_message *m)
{
    bool is_repeat = m->is_modern && json_kind(json_get(m->params, "requestState")) > JSON_NULL;
    bool can_open_links =
        json_kind(json_get(json_get(m->capabilities, "elicitation"), "url")) == JSON_OBJECT;
    enum link_kind offered = LINK_NONE;
    const struct error *refusal;
    const cJSON *given;
    struct call call;
    bool as_task = false;

    TRY(read_call(m, &call));
    search_unwrap(&call);
    if (call.failure || search_is_called(&call))
        return answer_without_backend(m, &call);
    refusal = is_repeat ? read_answer_to_link(m, &call, &offered) : NULL;
    if (refusal)
        mark_violation(&call, "permissions", "foreign_state", NULL);
    else
        refusal = mcp_tasks_admit(m, &call, &as_task);
    if (refusal)
        return pipeline_refuse(&call, refusal);
    given = call.arguments;
    TRY(pipeline_run(&call));
    m->reply_bytes = str_of(call.reply.json).len;
    /* Under the extension, a start that fails is answered like any other call. */
    if (call.failure && mcp_tasks_is_demanded(m))
        return tool_result_as_error(m, &call);
    if (as_task && !call.failure)
        return mcp_tasks_create(m, &call);
    /* The client will repeat its own arguments, not what a hook made of them. */
    call.arguments = given;

    /* Legacy clients always get the link as text. Their URL elicitation is a JSON-RPC error, which
     * some hide from the model and the person alike. */
    if (can_open_links && link_of(&call) > offered) {
        m->result = ask_to_open_link(&call);
    } else if (error_is(call.failure, &failure_call_again)) {
        m->result = ask_to_repeat(&call, offered, NULL);
    } else {
        m->result = tool_result(call.arena, &call);
        if (link_of(&call) == LINK_GRANT)
            suggest_reauthorizing(m, call.link.provider);
    }
    return NULL;
}
