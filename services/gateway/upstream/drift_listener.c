#include "services/gateway/upstream/drift_listener.h"

#include "common/base/clock.h"
#include "common/mcp/pins.h"
#include "services/gateway/streams/offers.h"
#include "services/gateway/upstream/drift_pace.h"

#define TICK_MS 100
#define STREAM_MEMORY (64 * MIB)
#define MAX_MESSAGE_BYTES MIB
#define MAX_STREAM_BYTES (4 * MIB)
#define MAX_STREAM_REQUESTS 1000
#define MAX_STREAM_MS 900000 /* one whose peer has vanished looks like a quiet one */
#define SOUND_STREAM_MS 30000
#define NO_STREAM_MS 900000 /* the pause after a server says that it offers none */
#define ANSWER_MS 5000

struct change_listener {
    const struct backend *backend;
    struct mcp_server server;
    atomic_bool *has_notice;
    atomic_uint promised; /* a set of lists: see streams/offers.h */

    /* The task's own. */
    int64_t opens_at_ms;
    int64_t pause_ms;
};

struct stream {
    struct change_listener *listener;
    struct arena *arena;
    unsigned lists;
    struct mcp_server server;
    struct mcp_exchange exchange;
    int64_t opened_ms; /* 0 until the server has taken it */
    int requests;
};

void change_listener_tune(struct change_listener *listener, const cJSON *capabilities)
{
    unsigned promised = 0;

    for (size_t i = 0; i < LIST_COUNT; i++)
        if (json_get_bool_or(json_get(capabilities, changing_lists[i].capability), "listChanged",
                             false))
            promised |= 1U << i;
    listener->promised = promised;
}

static const struct error *ask_for_stream(struct stream *stream)
{
    struct arena *arena = stream->arena;
    cJSON *filter = json_new_object(arena);

    if (!mcp_is_modern(&stream->server))
        return mcp_send_bare(&stream->server, arena, "GET", &stream->exchange);
    for (size_t i = 0; i < LIST_COUNT; i++)
        if (stream->lists & 1U << i)
            json_add(arena, filter, J_BOOL(changing_lists[i].filter, true));
    return mcp_send_request(&stream->server, arena,
                            (struct mcp_request){"subscriptions/listen",
                                                 JSON(arena, J_VALUE("notifications", filter)),
                                                 .is_repeatable = true},
                            &stream->exchange);
}

static const struct error *take_message(struct stream *stream, struct arena *scratch)
{
    struct mcp_exchange *exchange = &stream->exchange;
    const cJSON *message;
    const char *method;

    TRY(mcp_receive(exchange, scratch, TICK_MS, &message));
    method = json_get_text(message, "method");
    if (!stream->opened_ms && exchange->is_event_stream) {
        stream->opened_ms = clock_ms();
        *stream->listener->has_notice = true;
    }
    if (mcp_is_response(exchange, message))
        return &error_mcp_ended;
    if (text_matches(method, "notifications/*/list_changed"))
        *stream->listener->has_notice = true;
    if (!method || !json_get(message, "id"))
        return NULL;
    stream->requests++;
    return mcp_decline(&stream->server, scratch, message, "There is nobody here to ask.",
                       clock_ms() + ANSWER_MS);
}

/* Each message has an arena of its own, since a stream lasts. */
static const struct error *take_next(struct stream *stream)
{
    struct arena *scratch = arena_new(STREAM_MEMORY);
    const struct error *error = scratch ? take_message(stream, scratch) : &error_no_memory;

    if (error)
        error = error_wrap(stream->arena, &error_mcp_ended, error);
    arena_free(scratch);
    if (stream->exchange.bytes > MAX_STREAM_BYTES || stream->requests > MAX_STREAM_REQUESTS)
        return error_because(stream->arena, &error_http_too_large, "too many messages");
    return error;
}

static const struct error *follow(struct stream *stream)
{
    const struct change_listener *listener = stream->listener;
    int64_t deadline_ms = clock_ms() + (int64_t)listener->backend->limits.seconds * 1000;
    struct mcp_answer greeting;

    TRY(mcp_greet(&stream->server, stream->arena, deadline_ms, &greeting));
    TRY(ask_for_stream(stream));
    while (!service_is_draining() && stream->lists == listener->promised &&
           clock_ms() < (stream->opened_ms ? stream->opened_ms : deadline_ms) + MAX_STREAM_MS)
        TRY(take_next(stream));
    return NULL;
}

static void rest(const struct stream *stream, const struct error *error)
{
    struct change_listener *listener = stream->listener;
    bool was_sound = stream->opened_ms && clock_ms() - stream->opened_ms >= SOUND_STREAM_MS;

    if (error && !service_is_draining())
        LOG(LOG_DEBUG, "upstream's notices ended", LOG_TEXT("backend", listener->backend->name),
            LOG_TEXT("cause", error_describe(stream->arena, error)));
    listener->pause_ms = pace_back_off(was_sound ? 0 : listener->pause_ms);
    listener->opens_at_ms =
        clock_ms() + (stream->exchange.status == 405 ? NO_STREAM_MS : listener->pause_ms);
}

/* The timer covers for an upstream that cannot be listened to, so that is no failure. */
static const struct error *listen_if_due(void *context, struct arena *arena)
{
    struct change_listener *listener = context;
    struct stream stream = {.listener = listener, .arena = arena, .lists = listener->promised};
    const struct error *error;

    if (!stream.lists || service_is_draining() || clock_ms() < listener->opens_at_ms)
        return NULL;
    /* With a survey's capabilities, since a server may tell only of what the client can see. */
    stream.server =
        mcp_for_survey(listener->server, arena, listener->backend->upstream->allows_sampling);
    stream.server.base.max_reply_bytes = MAX_MESSAGE_BYTES;
    stream.server.limits = JSON_DEFAULT_LIMITS;
    error = follow(&stream);
    mcp_hang_up(&stream.exchange);
    mcp_part(&stream.server, arena);
    rest(&stream, error);
    return NULL;
}

const struct error *change_listener_start(struct service *service, struct arena *arena,
                                          const struct backend *backend, struct mcp_server server,
                                          atomic_bool *has_notice, struct change_listener **out)
{
    *out = ARENA_NEW(arena, struct change_listener);
    if (!*out)
        return &error_no_memory;
    **out =
        (struct change_listener){.backend = backend, .server = server, .has_notice = has_notice};
    return service_run_task(service, (struct task){
                                         .name = "listening to upstreams",
                                         .step = listen_if_due,
                                         .context = *out,
                                         .interval_ms = TICK_MS,
                                         .memory = STREAM_MEMORY,
                                     });
}
