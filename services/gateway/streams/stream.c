#include "services/gateway/streams/stream.h"

#include "services/gateway/guard/controls.h"
#include "services/gateway/mcp/bare_call.h"
#include "services/gateway/mcp/signals.h"
#include "services/gateway/mcp/wishes.h"
#include "services/gateway/streams/feed.h"
#include "services/gateway/streams/offers.h"
#include "services/gateway/streams/places.h"
#include "services/gateway/upstream/drift.h"
#include "services/gateway/upstream/errand.h"

#define MIN_GAP_MS 100 /* between two looks, however much news there is */
#define BEAT_MS 1000   /* only a write reveals that the client has gone, and frees its place */
#define SETTLING_MS 2000

struct source {
    struct source *next;
    const struct backend *backend;
    unsigned lists;      /* those that it has a part in, and that the client wants to hear of */
    uint64_t generation; /* of its drift, when the client was last told */
    struct feed *feed;
};

struct stream {
    const struct mcp_message *m;
    struct outlet outlet;
    struct source *sources;
    int64_t ends_ms;
    int64_t beat_ms;
    int64_t quiet_until_ms[LIST_COUNT]; /* for upstreams' own word that a list has changed */

    /* For a legacy client's wishes. */
    struct signal *signal;
    int64_t signalled; /* its value when they were last read */
    int64_t unconfirmed;
};

/* Why a stream ends, for the log. */
static const struct error ended_by_client = ERROR_KIND(200, "client_gone", "");
static const struct error ended_by_drain = ERROR_KIND(200, "draining", "");
static const struct error ended_by_age = ERROR_KIND(200, "stream_seconds", "");
static const struct error ended_by_session = ERROR_KIND(200, "session_ended_or_taken", "");

static const struct error *add_source(struct stream *stream, const struct backend *backend,
                                      unsigned lists)
{
    struct source *source = ARENA_NEW(stream->m->req->arena, struct source);

    if (!source)
        return &error_no_memory;
    *source = (struct source){
        .next = stream->sources,
        .backend = backend,
        .lists = lists,
        .generation = drift_generation(gateway_of(stream->m->req), backend),
        .feed = feed_new(stream->m, backend, &stream->outlet),
    };
    stream->sources = source;
    return source->feed ? NULL : &error_no_memory;
}

static const struct error *prepare(const struct mcp_message *m, unsigned lists, struct stream **out)
{
    const struct config *config = config_of(m->req);
    struct call call = bare_call_for(m);

    TRY(controls_check_caller(&call));
    TRY(stream_places_take(m));
    *out = ARENA_NEW(m->req->arena, struct stream);
    if (!*out)
        return &error_no_memory;
    **out = (struct stream){
        .m = m,
        .outlet = outlet_for(m),
        .ends_ms = clock_ms() + (int64_t)config->limits.stream_seconds * 1000,
    };
    for (const struct backend *backend = config->backends; backend->name; backend++)
        if (offers_lists(m->caller->endpoint, backend))
            TRY(add_source(*out, backend, lists & offers_lists(m->caller->endpoint, backend)));
    return NULL;
}

static const struct error *give_orders(const struct stream *stream, struct arena *scratch,
                                       const struct wishes *wishes)
{
    for (const struct source *source = stream->sources; source; source = source->next) {
        cJSON *resources = json_new_object(scratch);
        const cJSON *resource;
        const char *orders;

        cJSON_ArrayForEach(resource, wishes->resources)
            if (text_equal(json_get_text(resource, "backend"), source->backend->name))
                json_set(scratch, resources,
                         J_TEXT(json_get_text(resource, "own_uri"), resource->string));
        orders = json_print(scratch, JSON(scratch, J_TEXT("level", wishes->log_level),
                                          J_VALUE("resources", resources)));
        TRY(error_if_arena_failed(scratch));
        if (source->lists || json_count(resources))
            TRY(feed_order(source->feed, orders));
    }
    return NULL;
}

static bool is_settled(const struct stream *stream)
{
    for (const struct source *source = stream->sources; source; source = source->next)
        if (!feed_is_settled(source->feed))
            return false;
    return true;
}

static const struct error *follow_wishes(struct stream *stream, const struct mcp_message *m)
{
    int64_t signalled = signal_value(stream->signal);
    struct wishes wishes;

    if (signalled != stream->signalled) {
        TRY(wishes_read(m, &wishes));
        if (!text_equal(wishes.stream, m->req->id))
            return &ended_by_session;
        TRY(give_orders(stream, m->req->arena, &wishes));
        stream->signalled = signalled;
        stream->unconfirmed = wishes.version;
    }
    if (stream->unconfirmed && is_settled(stream)) {
        TRY(wishes_confirm(m, stream->unconfirmed));
        stream->unconfirmed = 0;
    }
    return NULL;
}

/* Only a quarantine changes what is listed. An upstream's mere word makes the client fetch the same
 * list again, so it passes no more often than a list expires. */
static void report_changes(struct stream *stream, struct arena *scratch)
{
    unsigned changed = 0;
    unsigned claimed = 0;

    for (struct source *source = stream->sources; source; source = source->next) {
        uint64_t generation = drift_generation(gateway_of(stream->m->req), source->backend);

        claimed |= feed_take_changes(source->feed) & source->lists;
        if (generation != source->generation)
            changed |= source->lists;
        source->generation = generation;
    }
    for (size_t i = 0; i < LIST_COUNT; i++) {
        if ((claimed & 1U << i) && clock_ms() >= stream->quiet_until_ms[i]) {
            stream->quiet_until_ms[i] = clock_ms() + MCP_CACHE_TTL_MS;
            changed |= 1U << i;
        }
        if (changed & 1U << i)
            outlet_notify(&stream->outlet, scratch, changing_lists[i].notice, NULL);
    }
}

/* The token is found in the cache, whose entry goes when the token expires or is revoked. */
static const struct error *tend(struct stream *stream, struct errand *errand)
{
    struct caller again;

    if (service_is_draining())
        return &ended_by_drain;
    if (clock_ms() >= stream->ends_ms)
        return &ended_by_age;
    TRY(caller_authenticate(&errand->req, stream->m->caller->endpoint, &again));
    TRY(controls_check_caller(&errand->call));
    if (stream->signal)
        TRY(follow_wishes(stream, &errand->message));
    report_changes(stream, errand->req.arena);
    if (clock_ms() < stream->beat_ms)
        return NULL;
    stream->beat_ms = clock_ms() + BEAT_MS;
    return outlet_keep_alive(&stream->outlet) ? NULL : &ended_by_client;
}

/* NULL while the stream is to go on. A code is a constant, so it outlives the errand. */
static const char *reason_to_end(struct stream *stream)
{
    struct errand *errand = errand_new(stream->m);
    const struct error *error = errand ? tend(stream, errand) : &error_no_memory;
    const char *code = error ? error->code : NULL;

    errand_free(errand);
    return code;
}

static void await_news(struct stream *stream)
{
    int64_t earliest_ms = clock_ms() + MIN_GAP_MS;
    int64_t latest_ms = stream->beat_ms < stream->ends_ms ? stream->beat_ms : stream->ends_ms;
    bool has_news = bell_await(&stream->outlet.news, latest_ms);
    int64_t early_ms = earliest_ms - clock_ms();

    if (has_news && early_ms > 0)
        clock_sleep_ms(early_ms);
}

static const struct error *hold(struct stream *stream, const struct wishes *wishes,
                                const cJSON *acknowledged)
{
    struct request *req = stream->m->req;
    const struct error *error = give_orders(stream, req->arena, wishes);
    int64_t deadline_ms = clock_ms() + SETTLING_MS;
    const char *reason;

    /* Feeds are waited for once the reply has ended, when no other request may queue behind it. */
    req->reply.is_standing = true;
    if (!error) {
        while (!is_settled(stream) && bell_await(&stream->outlet.news, deadline_ms))
            continue;
        outlet_open(&stream->outlet, req->arena, acknowledged);
        while (!(reason = reason_to_end(stream)))
            await_news(stream);
        request_note(req, LOG_TEXT("stream_end", reason));
    }
    outlet_close(&stream->outlet);
    for (const struct source *source = stream->sources; source; source = source->next)
        feed_stop(source->feed);
    return error;
}

const struct error *stream_hold_modern(const struct mcp_message *m, unsigned lists,
                                       const cJSON *resources, const cJSON *acknowledged)
{
    struct stream *stream;

    TRY(prepare(m, lists, &stream));
    return hold(stream, &(struct wishes){.resources = resources}, acknowledged);
}

const struct error *stream_hold_legacy(const struct mcp_message *m)
{
    const struct error *error;
    struct stream *stream;
    struct wishes wishes;

    TRY(prepare(m, ~0U, &stream));
    TRY(wishes_claim_stream(m, &wishes));
    stream->signalled = wishes.version;
    stream->signal = signal_watch(gateway_of(m->req), m->req->arena, wishes_key(m), wishes.version,
                                  &stream->outlet.news);
    error = stream->signal ? hold(stream, &wishes, NULL) : &error_no_memory;
    if (wishes_release_stream(m)) {
        /* Until the next stream opens, a change of wishes waits its moment in vain. */
    }
    return error;
}
