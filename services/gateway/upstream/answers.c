#include "services/gateway/upstream/answers.h"

#include "services/gateway/guard/controls.h"
#include "services/gateway/mcp/bare_call.h"
#include "services/gateway/mcp/signals.h"
#include "services/gateway/tools/waiting.h"

#define ADDRESS_BINDING(caller) BOUND_TO("upstream request", (caller)->connection_id)

static const struct error error_too_many_answers =
    ERROR_KIND(429, "too_many_answers",
               "Too many answers are on their way to services. Send it again shortly.");

const char *answers_address(const struct link *link, const cJSON *id)
{
    const struct call *call = link->call;
    const cJSON *address = JSON(
        call->arena, J_TEXT("tool", call->tool->name), J_TEXT("backend", call->tool->backend->name),
        J_TEXT("revision", link->server.revision), J_TEXT("session", link->server.session),
        J_VALUE("id", id),
        J_INT("expires_at", clock_unix() + config_of(call->req)->limits.input_seconds));

    return keyring_seal(gateway_of(call->req)->keys, call->arena, ADDRESS_BINDING(call->caller),
                        json_print(call->arena, address));
}

static const struct error *deliver(struct call *call, const cJSON *address)
{
    int64_t deadline_ms =
        clock_ms() + call_time_for(call, call->tool->backend->limits.seconds * 1000);
    cJSON *answer =
        json_pick(call->arena, call->message->response, LIST("jsonrpc", "result", "error"));
    const struct error *error;
    struct link link;

    TRY(controls_check_caller(call));
    TRY(controls_check_tool(call));
    TRY(link_prepare(call));
    link_init(call, &link);
    link.server.revision = json_get_text(address, "revision");
    link.server.session = json_get_text(address, "session");
    json_add(call->arena, answer, J_VALUE("id", json_get(address, "id")));
    error = mcp_tell(&link.server, call->arena, answer, deadline_ms);
    return error ? link_explain(&link, error, 0, false) : NULL;
}

/* Not one of the backend's places: the calls that wait for answers may hold them all. */
static const struct error *deliver_within_limits(struct call *call, const cJSON *address)
{
    struct waiting_place *place;
    const struct error *error;

    TRY(signals_admit(call->message));
    place = waiting_enter_aside(call->caller);
    error = place ? deliver(call, address) : &error_too_many_answers;
    waiting_leave(place);
    return error;
}

const struct error *answers_pass_back(struct mcp_message *m)
{
    const struct gateway *gateway = gateway_of(m->req);
    struct call call = bare_call_for(m);
    const char *text = keyring_open(gateway->keys, call.arena, ADDRESS_BINDING(m->caller),
                                    json_get_text(m->response, "id"));
    const cJSON *address;

    if (!text || json_parse_object(call.arena, str_of(text), &address) ||
        json_get_int_or(address, "expires_at", 0) < clock_unix())
        return NULL;
    call.tool =
        catalog_find(gateway->catalog, m->caller->endpoint, json_get_text_or(address, "tool", ""));
    /* A replica of another release may have another lock. */
    if (!call.tool || !text_equal(call.tool->backend->name, json_get_text(address, "backend")))
        return NULL;
    call.name = call.tool->name;
    return deliver_within_limits(&call, address);
}
