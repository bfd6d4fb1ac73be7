#include "services/gateway/mcp/rounds.h"

#include "services/gateway/guard/marks.h"
#include "services/gateway/tools/failures.h"

#define LINK_REQUEST "link"

/* Request state is the client's to carry, so it is sealed to one request on one connection. */
#define STATE_BINDING(m, call)                                            \
    BOUND_TO(                                                             \
        "request state", (m)->caller->connection_id, (m)->method,         \
        json_get_text_or((m)->params, mcp_named_member((m)->method), ""), \
        sha256_hex((call)->arena, str_of(json_print_comparable((call)->arena, arguments_of(m)))))

static const cJSON *arguments_of(const struct mcp_message *m)
{
    const cJSON *arguments = json_get(m->params, "arguments");

    return json_kind(arguments) > JSON_NULL ? arguments : json_new_object(m->req->arena);
}

static const struct error *open_state(const struct mcp_message *m, struct call *call,
                                      const cJSON **out)
{
    const char *text = keyring_open(gateway_of(m->req)->keys, call->arena, STATE_BINDING(m, call),
                                    json_get_text(m->params, "requestState"));

    if (text && !json_parse_object(call->arena, str_of(text), out))
        return NULL;
    mark_violation(call, "permissions", "foreign_state", NULL);
    return error_say(call->arena, &mcp_invalid_params,
                     "The requestState does not belong to this call.");
}

const struct error *rounds_read(const struct mcp_message *m, struct call *call, struct rounds *out)
{
    const cJSON *responses = json_get(m->params, "inputResponses");
    const cJSON *state;
    bool is_current;

    *out = (struct rounds){LINK_NONE};
    if (!m->is_modern)
        return NULL;
    call->round.responses = json_kind(responses) > JSON_NULL ? responses : NULL;
    if (json_kind(json_get(m->params, "requestState")) <= JSON_NULL)
        return NULL;
    TRY(open_state(m, call, &state));
    is_current = json_get_int_or(state, "expires_at", 0) > clock_unix();
    if (json_get(state, "upstream")) {
        call->round.state = json_get(json_get(state, "upstream"), "state");
        return is_current ? NULL
                          : error_say(call->arena, &mcp_invalid_params,
                                      "The requestState has passed the input_seconds limit.");
    }
    /* "accept" means that the person agreed to open the link, not that they have finished. Clients
     * repeat the call at once, so it waits for them. */
    out->offered = (enum link_kind)json_get_int_or(state, "offered", LINK_NONE);
    call->round.responses = NULL;
    call->may_wait_at_link =
        is_current &&
        text_equal(json_get_text(json_get(responses, LINK_REQUEST), "action"), "accept");
    return NULL;
}

/* With no `requests`, a client that still wants the call repeats it at once. */
static cJSON *ask_to_repeat(const struct mcp_message *m, const struct call *call, int seconds,
                            struct json_member remembered, const cJSON *requests)
{
    struct arena *arena = call->arena;
    const cJSON *state = JSON(arena, remembered, J_INT("expires_at", clock_unix() + seconds));

    return JSON(
        arena, J_TEXT("resultType", "input_required"), J_VALUE("inputRequests", requests),
        J_TEXT("requestState", keyring_seal(gateway_of(m->req)->keys, arena, STATE_BINDING(m, call),
                                            json_print(arena, state))));
}

static const cJSON *link_request(const struct call *call)
{
    struct arena *arena = call->arena;
    const char *message =
        call->link.provider
            ? text_format(arena, "Connect your %s account to continue.", call->link.provider->title)
            : text_format(arena, "Review and approve this call of %s to continue.",
                          call->tool->name);
    const cJSON *params = JSON(arena, J_TEXT("mode", "url"), J_TEXT("url", call->link.url),
                               J_TEXT("message", message));

    return JSON(arena, J_VALUE(LINK_REQUEST, JSON(arena, J_TEXT("method", "elicitation/create"),
                                                  J_VALUE("params", params))));
}

static enum link_kind link_of(const struct call *call)
{
    if (!call->link.url)
        return LINK_NONE;
    return call->link.provider ? LINK_GRANT : LINK_APPROVAL;
}

/* Legacy clients always get a link as text. Their URL elicitation is a JSON-RPC error, which some
 * hide from the model and the person alike. */
static bool can_open_links(const struct mcp_message *m)
{
    return m->is_modern &&
           json_kind(json_get(json_get(m->capabilities, "elicitation"), "url")) == JSON_OBJECT;
}

cJSON *rounds_ask(const struct mcp_message *m, const struct call *call, const struct rounds *rounds)
{
    const struct config *config = config_of(m->req);

    if (can_open_links(m) && link_of(call) > rounds->offered)
        return ask_to_repeat(m, call, config->seconds.flow, J_INT("offered", link_of(call)),
                             link_request(call));
    if (error_is(call->failure, &failure_call_again))
        return ask_to_repeat(m, call, config->seconds.flow, J_INT("offered", rounds->offered),
                             NULL);
    if (call->failure || !call->upstream.asks_for_input)
        return NULL;
    return ask_to_repeat(
        m, call, config->limits.input_seconds,
        J_VALUE("upstream", JSON(call->arena, J_VALUE("state", call->upstream.state))),
        json_get(call->upstream.result, "inputRequests"));
}

const struct error *rounds_check_capabilities(struct mcp_message *m, const struct call *call)
{
    if (!m->is_modern || !call->upstream.required_capabilities)
        return NULL;
    m->error_data =
        JSON(call->arena, J_VALUE("requiredCapabilities", call->upstream.required_capabilities));
    return &mcp_missing_capability;
}
