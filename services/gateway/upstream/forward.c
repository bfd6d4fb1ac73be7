#include "services/gateway/upstream/forward.h"

#include "services/gateway/mcp/cancellation.h"
#include "services/gateway/mcp/events.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/items.h"
#include "services/gateway/upstream/relay.h"
#include "services/gateway/upstream/response.h"

#define TICK_MS 100
#define PROBING_BEAT_MS 500 /* only a write reveals that the client has hung up */
#define IDLE_BEAT_MS 10000
#define CANCELLING_MS 1000

struct attempt {
    struct link *link;
    struct relay relay;
    struct mcp_exchange exchange;
    int64_t last_beat_ms;
    const cJSON *response;
};

static struct mcp_request request_for(const struct link *link, const cJSON *meta)
{
    const struct call *call = link->call;
    const struct tool *tool = call->tool;
    cJSON *params = items_upstream_params(call);

    if (mcp_is_modern(&link->server)) {
        json_add(call->arena, params, J_VALUE("inputResponses", call->round.responses));
        json_add(call->arena, params, J_VALUE("requestState", call->round.state));
    }
    return (struct mcp_request){
        .method = call_method(call),
        .params = params,
        .meta = meta,
        .input_schema = json_get(tool->definition, "inputSchema"),
        .is_repeatable = !tool->writes,
    };
}

/* A modern client cancels by hanging up. So does a legacy one that has been asked something, or the
 * call would keep its places for minutes, with nobody to answer. */
static bool is_cancelled(struct attempt *attempt)
{
    struct call *call = attempt->link->call;
    bool is_modern = call->message && call->message->is_modern;
    bool needs_client = is_modern || call->upstream.has_asked;

    if (clock_ms() - attempt->last_beat_ms >= (needs_client ? PROBING_BEAT_MS : IDLE_BEAT_MS)) {
        attempt->last_beat_ms = clock_ms();
        if (events_are_welcome(call->message) && !events_keep_alive(call->req) && needs_client)
            return true;
    }
    return call->message && !is_modern && cancellation_has_come(call);
}

static const struct error *await_response(struct attempt *attempt)
{
    struct mcp_exchange *exchange = &attempt->exchange;
    struct arena *arena = attempt->link->call->arena;
    /* As much again as the response may have, for all that comes before it. */
    size_t max_bytes = 2 * attempt->link->server.base.max_reply_bytes;

    while (clock_ms() < attempt->relay.deadline_ms) {
        const cJSON *message;

        TRY(mcp_receive(exchange, arena, TICK_MS, &message));
        if (mcp_is_response(exchange, message)) {
            attempt->response = message;
            return NULL;
        }
        if (exchange->bytes > max_bytes)
            return error_because(arena, &error_http_too_large, "over %zu bytes of messages",
                                 max_bytes);
        if (message)
            TRY(relay_take(&attempt->relay, message));
        if (is_cancelled(attempt))
            return &failure_cancelled;
    }
    return error_because(arena, &error_http_timeout, "no response in time");
}

/* A legacy server carries on when its client hangs up. */
static void call_off(const struct attempt *attempt)
{
    struct mcp_server server = attempt->link->server;
    struct arena *arena = attempt->link->call->arena;
    const cJSON *params = JSON(arena, J_VALUE("requestId", attempt->exchange.id));

    server.recover = NULL;
    if (mcp_tell(&server, arena, mcp_notification(arena, "notifications/cancelled", params),
                 clock_ms() + CANCELLING_MS)) {
        /* The call has failed in any case. */
    }
}

static const struct error *try_once(struct link *link, int64_t deadline_ms, struct attempt *out)
{
    const struct error *error;
    const cJSON *meta;

    *out = (struct attempt){.link = link, .last_beat_ms = clock_ms()};
    link->server.base.charge = call_charge(link->call);
    meta = relay_init(link, deadline_ms, &out->relay);
    error =
        mcp_send_request(&link->server, link->call->arena, request_for(link, meta), &out->exchange);
    if (!error)
        error = await_response(out);
    (error ? mcp_hang_up : mcp_finish)(&out->exchange);
    link->call->reply.status = out->exchange.status;
    if (link->server.session && out->exchange.was_sent &&
        (error_is(error, &failure_cancelled) || error_is(error, &error_http_timeout)))
        call_off(out);
    return error;
}

static const struct error *conclude(const struct attempt *attempt, const struct error *error)
{
    const struct mcp_exchange *exchange = &attempt->exchange;
    struct call *call = attempt->link->call;
    /* Such a status speaks for a server or a proxy that is in trouble, whatever body it has. */
    bool is_outage = exchange->status == 429 || exchange->status > 501;

    if (error_is(error, &failure_cancelled))
        return error;
    if (!error && !is_outage)
        return response_read(attempt->link, attempt->response, attempt->relay.refusal);
    error = link_explain(attempt->link, error ? error : &error_mcp_status, exchange->status,
                         call->tool->writes && exchange->was_sent);
    if (failure_is_retryable(error))
        call->retry_after_seconds = exchange->retry_after_seconds;
    return error;
}

const struct error *forward_call(struct call *call)
{
    int64_t deadline_ms =
        clock_ms() + call_time_for(call, call->tool->backend->limits.seconds * 1000);
    const struct error *error;
    struct attempt attempt;
    struct link link;

    link_init(call, &link);
    error = link_connect(&link, deadline_ms);
    if (error)
        return link_explain(&link, error, call->reply.status, false);
    error = try_once(&link, deadline_ms, &attempt);
    if (!link_is_stale(&link, attempt.exchange.status, json_get(attempt.response, "error"),
                       deadline_ms))
        return conclude(&attempt, error);
    error = link_reconnect(&link, deadline_ms);
    if (error)
        return link_explain(&link, error, call->reply.status, false);
    return conclude(&attempt, try_once(&link, deadline_ms, &attempt));
}
