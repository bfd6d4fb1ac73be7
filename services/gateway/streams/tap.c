#include "services/gateway/streams/tap.h"

#include "services/gateway/guard/controls.h"
#include "services/gateway/streams/offers.h"

#define OPENING_TICK_MS 20
#define HEAD_MS 1000 /* some servers send the head of a GET only with its first event */
/* So an upstream is read at 2,000 messages or 4 MB a second, with one second's worth at once. */
#define MESSAGE_COST_US 500
#define BYTES_PER_US 4
#define BURST_US 1000000

const struct error error_no_notices =
    ERROR_KIND(404, "no_notices", "The MCP server has no stream of notices.");

struct tap *tap_new(const struct mcp_message *client, struct notices *notices,
                    const atomic_bool *is_stopped)
{
    struct errand *errand = errand_new(client);
    struct tap *tap = errand ? ARENA_NEW(errand->req.arena, struct tap) : NULL;

    if (!tap) {
        errand_free(errand);
        return NULL;
    }
    /* A legacy session has one GET stream, and a modern client may listen many times over. */
    if (client->is_modern)
        errand->message.session = random_id(errand->req.arena);
    *tap = (struct tap){.errand = errand, .notices = notices, .is_stopped = is_stopped};
    return tap;
}

static bool is_modern(const struct tap *tap)
{
    return mcp_is_modern(&tap->errand->link.server);
}

/* A copy that outlives the arena of a fork. */
static const struct error *keep(const struct tap *tap, const struct error *error)
{
    const struct error *kind = error && error->kind ? error->kind : error;

    return error && error->cause ? error_because(tap->errand->req.arena, kind, "%s", error->cause)
                                 : kind;
}

static const struct error *receive(struct tap *tap, struct arena *scratch, int wait_ms,
                                   const cJSON **message)
{
    size_t bytes_before = tap->exchange.bytes_read;
    int64_t now_us = clock_us();

    *message = NULL;
    if (tap->paced_us > now_us) {
        int64_t owed_ms = (tap->paced_us - now_us) / 1000 + 1;

        clock_sleep_ms(owed_ms < wait_ms ? owed_ms : wait_ms);
        return NULL;
    }
    TRY(mcp_receive(&tap->exchange, scratch, wait_ms, message));
    if (tap->paced_us < now_us - BURST_US)
        tap->paced_us = now_us - BURST_US;
    tap->paced_us += (int64_t)(tap->exchange.bytes_read - bytes_before) / BYTES_PER_US +
                     (*message ? MESSAGE_COST_US : 0);
    return NULL;
}

static const struct error *explain_end(const struct tap *tap, const cJSON *response)
{
    int64_t code = json_get_int_or(json_get(response, "error"), "code", 0);

    if (code == mcp_error_code(&mcp_method_not_found))
        return &error_no_notices;
    return json_get(response, "error")
               ? error_because(tap->errand->req.arena, &error_mcp_refused, "error %lld, status %d",
                               (long long)code, tap->exchange.status)
               : &error_mcp_ended;
}

static const struct error *pump(struct tap *tap, struct errand *fork, int wait_ms, bool *took)
{
    const cJSON *message;

    TRY(controls_check_tool(&fork->call));
    TRY(receive(tap, fork->req.arena, wait_ms, &message));
    if (took)
        *took = message;
    if (mcp_is_response(&tap->exchange, message))
        return explain_end(tap, message);
    if (text_equal(json_get_text(message, "method"), "notifications/subscriptions/acknowledged"))
        tap->is_acknowledged = true;
    return notices_take(tap->notices, fork, message);
}

const struct error *tap_pump(struct tap *tap, int wait_ms, bool *took)
{
    struct errand *fork = errand_fork(tap->errand);
    const struct error *error = fork ? keep(tap, pump(tap, fork, wait_ms, took)) : &error_no_memory;

    errand_free(fork);
    return error;
}

static const struct error *listen_modern(struct tap *tap)
{
    struct arena *arena = tap->errand->req.arena;
    int64_t deadline_ms = clock_ms() + ERRAND_STEP_MS;
    cJSON *filter = json_new_object(arena);
    cJSON *uris = json_new_array(arena);
    const cJSON *resource;

    /* All of them, whatever the client wants: each is a reason to look for drift. */
    for (size_t i = 0; i < LIST_COUNT; i++)
        json_add(arena, filter, J_BOOL(changing_lists[i].filter, true));
    cJSON_ArrayForEach(resource, tap->notices->resources)
        json_add(arena, uris, J_TEXT(NULL, resource->string));
    json_add(arena, filter, J_VALUE("resourceSubscriptions", json_count(uris) ? uris : NULL));
    TRY(mcp_send_request(&tap->errand->link.server, arena,
                         (struct mcp_request){"subscriptions/listen",
                                              JSON(arena, J_VALUE("notifications", filter)),
                                              .is_repeatable = true},
                         &tap->exchange));
    while (!tap->is_acknowledged && !*tap->is_stopped) {
        if (clock_ms() >= deadline_ms)
            return error_because(arena, &error_http_timeout, "no acknowledgement in time");
        TRY(tap_pump(tap, OPENING_TICK_MS, NULL));
    }
    return NULL;
}

/* That the upstream refuses one thing is no reason to go without the rest. */
static const struct error *ask(struct tap *tap, const char *method, const char *key,
                               const char *value)
{
    struct errand *fork;
    struct mcp_answer answer;
    const struct error *error;

    if (*tap->is_stopped)
        return NULL;
    fork = errand_fork(tap->errand);
    if (!fork)
        return &error_no_memory;
    error = mcp_ask(&fork->link.server, fork->req.arena,
                    (struct mcp_request){method, JSON(fork->req.arena, J_TEXT(key, value)),
                                         .is_repeatable = true},
                    clock_ms() + ERRAND_STEP_MS, &answer);
    error = answer.error && answer.status == 200 ? NULL : keep(tap, error);
    errand_free(fork);
    return error;
}

/* The session has just answered a ping, so these do not mean that it is over. */
static bool has_no_stream(const struct mcp_exchange *exchange)
{
    int status = exchange->status;

    return status == 400 || status == 404 || status == 405 || status == 501 ||
           (status / 100 == 2 && !exchange->is_event_stream);
}

static const struct error *listen_legacy(struct tap *tap)
{
    struct errand *errand = tap->errand;
    int64_t deadline_ms = clock_ms() + HEAD_MS;
    const struct error *error =
        mcp_send_bare(&errand->link.server, errand->req.arena, "GET", &tap->exchange);
    const cJSON *resource;

    while (!error && !tap->exchange.is_event_stream && clock_ms() < deadline_ms)
        error = tap_pump(tap, OPENING_TICK_MS, NULL);
    if (has_no_stream(&tap->exchange))
        return &error_no_notices;
    TRY(error);
    if (tap->notices->chosen_level &&
        offers_logging(gateway_of(&errand->req), errand->call.tool->backend))
        TRY(ask(tap, "logging/setLevel", "level", tap->notices->chosen_level));
    cJSON_ArrayForEach(resource, tap->notices->resources)
        TRY(ask(tap, "resources/subscribe", "uri", resource->string));
    return NULL;
}

const struct error *tap_open(struct tap *tap, const struct backend *backend)
{
    struct link *link = &tap->errand->link;
    struct mcp_answer pong;
    const struct error *error;

    TRY(errand_equip(tap->errand, backend));
    error = errand_ask_legacy(link, "ping", NULL, &pong);
    if (error && !(pong.error && pong.status == 200))
        return error;
    if (!is_modern(tap))
        return listen_legacy(tap);
    error = listen_modern(tap);
    /* Its era may have changed, which the next attempt should know. */
    if (error && error != &error_no_notices &&
        link_is_stale(link, tap->exchange.status, NULL, clock_ms() + ERRAND_STEP_MS))
        TRY(link_reconnect(link, clock_ms() + ERRAND_STEP_MS));
    return error;
}

void tap_close(struct tap *tap)
{
    if (!tap)
        return;
    mcp_hang_up(&tap->exchange);
    if (tap->errand->message.is_modern && errand_end_session(&tap->errand->link)) {
        /* Its row expires. */
    }
    errand_free(tap->errand);
}
