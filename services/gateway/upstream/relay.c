#include "services/gateway/upstream/relay.h"

#include "services/gateway/guard/approval_untrusted.h"
#include "services/gateway/guard/clean.h"
#include "services/gateway/guard/controls.h"
#include "services/gateway/guard/hooks.h"
#include "services/gateway/mcp/events.h"
#include "services/gateway/mcp/logging.h"
#include "services/gateway/streams/outlet.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/redact.h"
#include "services/gateway/upstream/answers.h"
#include "services/gateway/upstream/asks.h"
#include "services/gateway/upstream/drift.h"

#define MAX_REQUESTS 32 /* in one call */
#define MAX_ID_BYTES 256

static const cJSON *client_token(const struct call *call)
{
    const cJSON *token = json_get(json_get(call->message->params, "_meta"), "progressToken");

    return mcp_is_id(token) ? token : NULL;
}

const cJSON *relay_init(struct link *link, int64_t deadline_ms, struct relay *out)
{
    const struct call *call = link->call;
    const struct mcp_message *m = call->message;
    const char *log_level = NULL;

    *out = (struct relay){
        .link = link, .deadline_ms = deadline_ms, .asked = json_new_object(call->arena)};
    if (!events_are_welcome(m))
        return NULL;
    out->progress_token = client_token(call) ? random_id(call->arena) : NULL;
    if (mcp_is_modern(&link->server))
        log_level = m->is_modern ? logging_level(m) : "debug";
    return JSON(call->arena, J_TEXT("progressToken", out->progress_token),
                J_TEXT(MCP_META("logLevel"), log_level));
}

static bool can_send(const struct relay *relay)
{
    return relay->outlet || events_are_welcome(relay->link->call->message);
}

static bool send_to_client(const struct relay *relay, const cJSON *message)
{
    struct call *call = relay->link->call;

    return relay->outlet ? outlet_send(relay->outlet, call->arena, message)
                         : events_send(call->req, call->arena, message);
}

static void notify(const struct relay *relay, const char *method, const cJSON *params)
{
    if (params && can_send(relay))
        send_to_client(relay, mcp_notification(relay->link->call->arena, method, params));
}

/* A post hook is there to decide what the client learns, and is shown only the result. */
static void pass_progress(struct relay *relay, const char *method, const cJSON *params)
{
    struct call *call = relay->link->call;
    const cJSON *total = json_get(params, "total");
    const cJSON *text = json_get(params, "message");

    if (!text_equal(json_get_text(params, "progressToken"), relay->progress_token) ||
        json_kind(json_get(params, "progress")) != JSON_NUMBER)
        return;
    notify(relay, method,
           JSON(call->arena, J_VALUE("progressToken", client_token(call)),
                J_VALUE("progress", json_get(params, "progress")),
                J_VALUE("total", json_kind(total) == JSON_NUMBER ? total : NULL),
                J_VALUE("message", json_text(text) && !hooks_judge_result(call)
                                       ? clean_aside(call, text)
                                       : NULL)));
}

static void pass_log(struct relay *relay, const char *method, const cJSON *params)
{
    struct call *call = relay->link->call;

    if (!can_send(relay) || hooks_judge_result(call))
        return;
    if (!relay->knows_log_level)
        relay->log_level = logging_level(call->message);
    relay->knows_log_level = true;
    if (logging_admits(relay->log_level, json_get_text(params, "level")))
        notify(relay, method,
               clean_aside(call, json_pick(call->arena, params, LIST("level", "logger", "data"))));
}

/* The latest, since ids start again in each session. */
static void pass_cancellation(struct relay *relay, const char *method, const cJSON *params)
{
    struct arena *arena = relay->link->call->arena;
    const cJSON *id = json_get(params, "requestId");
    const char *printed = id ? json_print(arena, id) : NULL;
    const char *own_id = NULL;
    const cJSON *one;

    cJSON_ArrayForEach(one, relay->asked)
        if (text_equal(json_text(one), printed))
            own_id = one->string;
    if (own_id)
        notify(relay, method, JSON(arena, J_TEXT("requestId", own_id)));
}

static void pass_completion(struct relay *relay, const char *method, const cJSON *params)
{
    struct call *call = relay->link->call;

    if (json_count(relay->asked))
        notify(relay, method,
               clean_aside(call, json_pick(call->arena, params, LIST("elicitationId"))));
}

static void take_change(struct relay *relay, const char *method, const cJSON *params)
{
    const struct call *call = relay->link->call;

    (void)method, (void)params;
    drift_notice(gateway_of(call->req), call->tool->backend, call->caller);
}

static const struct {
    const char *method;
    void (*take)(struct relay *relay, const char *method, const cJSON *params);
} notifications[] = {
    {"notifications/progress", pass_progress},
    {"notifications/message", pass_log},
    {"notifications/cancelled", pass_cancellation},
    {"notifications/elicitation/complete", pass_completion},
    {"notifications/*/list_changed", take_change},
};

static const struct error *cannot_ask(const struct call *call, const char *why)
{
    return error_say(call->arena, &failure_input_unavailable,
                     "The service asked for input, but %s.", why);
}

/* The person may take a while, and only the upstream learns when they have answered. */
static const struct error *allow_time_to_answer(struct relay *relay)
{
    struct call *call = relay->link->call;
    int64_t until_ms = clock_ms() + (int64_t)config_of(call->req)->limits.input_seconds * 1000;

    if (until_ms <= relay->deadline_ms)
        return NULL;
    call->deadline_ms += until_ms - relay->deadline_ms;
    relay->deadline_ms = until_ms;
    return untrusted_note_write(call);
}

/* A post hook sees a question as it would the result of a modern round, and may reword it. NULL if
 * it withholds it, or makes anything else of it. */
static const cJSON *show_to_hooks(struct call *call, const cJSON *request)
{
    struct arena *arena = call->arena;
    const cJSON *round =
        JSON(arena, J_VALUE("inputRequests", JSON(arena, J_VALUE("question", request))));
    const cJSON *passed = NULL;

    call->reply.json = redact_credential(call, json_print(arena, round));
    if (!hooks_after(call, NULL) && !json_parse_object(arena, str_of(call->reply.json), &round))
        passed = json_get(json_get(round, "inputRequests"), "question");
    call->reply.json = NULL;
    return text_equal(json_get_text(passed, "method"), json_get_text(request, "method")) ? passed
                                                                                         : NULL;
}

static const struct error *check_may_ask(const struct relay *relay, const char *id)
{
    struct call *call = relay->link->call;

    if (relay->link->is_across_eras)
        return asks_explain_eras(call);
    if (!can_send(relay))
        return cannot_ask(call, "this client's request does not accept a stream");
    if (json_count(relay->asked) >= MAX_REQUESTS)
        return cannot_ask(call, "one call may ask only " TEXT_OF(MAX_REQUESTS) " times");
    if (str_of(id).len > MAX_ID_BYTES)
        return cannot_ask(call, "its request's id is over " TEXT_OF(MAX_ID_BYTES) " bytes");
    /* With its questions, a call can be hours old. */
    if (controls_check_caller(call) || controls_check_tool(call))
        return cannot_ask(call, "it may not be used at present");
    return NULL;
}

static const struct error *prepare_question(const struct relay *relay, const cJSON *message,
                                            const cJSON **out)
{
    struct call *call = relay->link->call;

    TRY(asks_vet(call, message, out));
    /* Outside a call, there is nothing that a hook could be told it belongs to. */
    if (hooks_judge_result(call))
        *out = relay->outlet ? NULL : show_to_hooks(call, *out);
    if (!*out)
        return cannot_ask(call, "a policy withholds the question");
    *out = clean_aside(call, *out);
    return *out ? NULL : cannot_ask(call, "its words were withheld as suspect");
}

static const struct error *ask_client(struct relay *relay, const cJSON *message)
{
    struct call *call = relay->link->call;
    struct arena *arena = call->arena;
    const cJSON *id = json_get(message, "id");
    const cJSON *request;
    const char *own_id;

    TRY(check_may_ask(relay, json_print(arena, id)));
    TRY(prepare_question(relay, message, &request));
    if (!relay->outlet && allow_time_to_answer(relay))
        return cannot_ask(call, "that could not be recorded");
    call->upstream.has_asked = true;
    own_id = answers_address(relay->link, id);
    json_add(arena, relay->asked, J_TEXT(own_id, json_print(arena, id)));
    if (!send_to_client(relay, JSON(arena, J_TEXT("jsonrpc", "2.0"), J_TEXT("id", own_id),
                                    J_VALUE("method", json_get(request, "method")),
                                    J_VALUE("params", json_get(request, "params")))))
        return cannot_ask(call, "the client has gone");
    return NULL;
}

static const struct error *take_request(struct relay *relay, const cJSON *message)
{
    struct link *link = relay->link;
    const char *reason = NULL;

    if (mcp_is_modern(&link->server))
        return error_because(link->call->arena, &error_mcp_garbage, "a request, in the modern era");
    if (!text_equal(json_get_text(message, "method"), "ping")) {
        const struct error *refusal = ask_client(relay, message);

        if (!refusal)
            return NULL;
        relay->refusal = refusal;
        reason = refusal->message;
    }
    return mcp_decline(&link->server, link->call->arena, message, reason, relay->deadline_ms);
}

const struct error *relay_take(struct relay *relay, const cJSON *message)
{
    const char *method = json_get_text(message, "method");

    if (method && mcp_is_id(json_get(message, "id")))
        return take_request(relay, message);
    for (size_t i = 0; i < COUNT_OF(notifications); i++)
        if (text_matches(method, notifications[i].method))
            notifications[i].take(relay, method, json_get(message, "params"));
    return NULL;
}
