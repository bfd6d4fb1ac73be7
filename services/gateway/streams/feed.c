#include "services/gateway/streams/feed.h"

#include <stdlib.h>
#include <string.h>

#include "services/gateway/streams/tap.h"

#define LEGACY_TICK_MS 200
#define MODERN_TICK_MS 500
#define FIRST_PAUSE_MS 500
#define MAX_PAUSE_MS 60000
#define NO_NOTICES_PAUSE_MS 600000
#define HEALTHY_MS 10000 /* a connection that lasts this long resets the pause */
#define MAX_LEFT_OVER 1000
#define ORDERS_MEMORY (16 * MIB)

struct feed {
    const struct mcp_message *client;
    const struct backend *backend;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopped;

    pthread_mutex_t lock;
    char *orders;
    _Atomic uint64_t ordered; /* counts the orders */
    _Atomic uint64_t settled;

    /* The thread's own. */
    uint64_t adopted;
    struct arena *adopted_arena;
    struct notices notices;
    struct tap *tap;
};

/* How often it looks up from the upstream. Only a legacy client's orders can change. */
static int tick_ms(const struct feed *feed)
{
    return feed->client->is_modern ? MODERN_TICK_MS : LEGACY_TICK_MS;
}

static void settle(struct feed *feed)
{
    feed->settled = feed->adopted;
    bell_ring(&feed->notices.outlet->news);
}

static const struct error *adopt_orders(struct feed *feed)
{
    struct arena *arena = arena_new(ORDERS_MEMORY);
    const cJSON *orders;
    bool is_read;

    pthread_mutex_lock(&feed->lock);
    is_read = arena && !json_parse_object(arena, str_of(feed->orders), &orders);
    feed->adopted = feed->ordered;
    pthread_mutex_unlock(&feed->lock);
    if (!is_read) {
        arena_free(arena);
        return &error_no_memory;
    }
    feed->notices.chosen_level = json_get_text(orders, "level");
    notices_set_resources(&feed->notices, json_get(orders, "resources"));
    arena_free(feed->adopted_arena);
    feed->adopted_arena = arena;
    return NULL;
}

/* The old one stays until the new one is open, so that no notice falls between the two. */
static const struct error *open_tap(struct feed *feed)
{
    struct tap *old = feed->tap;
    const struct error *error;
    bool took = old;

    feed->tap = tap_new(feed->client, &feed->notices, &feed->is_stopped);
    error = feed->tap ? tap_open(feed->tap, feed->backend) : &error_no_memory;
    for (int i = 0; took && i < MAX_LEFT_OVER && !tap_pump(old, 0, &took); i++)
        continue;
    tap_close(old);
    return error;
}

/* A modern subscription cannot be changed, only replaced. A legacy upstream has been told already,
 * by the replica that took the client's request. */
static const struct error *follow_orders(struct feed *feed)
{
    size_t count = json_count(feed->notices.resources);

    TRY(adopt_orders(feed));
    if (!feed->tap || (mcp_is_modern(&feed->tap->errand->link.server) &&
                       (count || json_count(feed->notices.resources))))
        TRY(open_tap(feed));
    settle(feed);
    return NULL;
}

static const struct error *follow(struct feed *feed)
{
    while (!feed->is_stopped) {
        if (!feed->tap || feed->adopted != feed->ordered)
            TRY(follow_orders(feed));
        TRY(tap_pump(feed->tap, tick_ms(feed), NULL));
    }
    return NULL;
}

/* Spread over its second half, so that the streams of a restarted upstream come back one by one.
 * New orders end it: they show that the client is at work, perhaps with a new grant. */
static void rest(const struct feed *feed, int64_t pause_ms)
{
    int64_t until_ms = clock_ms() + pause_ms - clock_us() % (pause_ms / 2);

    while (!feed->is_stopped && feed->adopted == feed->ordered && clock_ms() < until_ms)
        clock_sleep_ms(tick_ms(feed));
}

static void *run(void *argument)
{
    struct feed *feed = argument;
    int64_t pause_ms = FIRST_PAUSE_MS;

    log_set_request_id(feed->client->req->id);
    while (!feed->is_stopped) {
        int64_t started_ms = clock_ms();
        const struct error *error = follow(feed);
        bool has_no_notices = error_is(error, &error_no_notices);

        settle(feed);
        if (clock_ms() - started_ms >= HEALTHY_MS && feed->tap &&
            feed->tap->exchange.is_event_stream)
            pause_ms = FIRST_PAUSE_MS;
        if (error && feed->tap && pause_ms == FIRST_PAUSE_MS)
            errand_log(feed->tap->errand, feed->backend, "no notices from an upstream", error);
        tap_close(feed->tap);
        feed->tap = NULL;
        rest(feed, has_no_notices ? NO_NOTICES_PAUSE_MS : pause_ms);
        pause_ms = pause_ms * 2 < MAX_PAUSE_MS ? pause_ms * 2 : MAX_PAUSE_MS;
    }
    return NULL;
}

static void release(void *object)
{
    struct feed *feed = object;

    feed_stop(feed);
    if (feed->has_thread)
        pthread_join(feed->thread, NULL);
    notices_release(&feed->notices);
    arena_free(feed->adopted_arena);
    free(feed->orders);
}

struct feed *feed_new(const struct mcp_message *client, const struct backend *backend,
                      struct outlet *outlet)
{
    struct feed *feed = ARENA_NEW(client->req->arena, struct feed);

    if (feed)
        *feed = (struct feed){.client = client,
                              .backend = backend,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .notices.outlet = outlet};
    return arena_own(client->req->arena, feed, release);
}

const struct error *feed_order(struct feed *feed, const char *orders)
{
    char *copy;

    if (text_equal(orders, feed->orders))
        return NULL;
    copy = strdup(orders);
    if (!copy)
        return &error_no_memory;
    pthread_mutex_lock(&feed->lock);
    free(feed->orders);
    feed->orders = copy;
    feed->ordered++;
    pthread_mutex_unlock(&feed->lock);
    if (!feed->has_thread)
        feed->has_thread = pthread_create(&feed->thread, NULL, run, feed) == 0;
    return feed->has_thread ? NULL : &error_no_memory;
}

bool feed_is_settled(const struct feed *feed)
{
    return feed->settled == feed->ordered;
}

unsigned feed_take_changes(struct feed *feed)
{
    return atomic_exchange(&feed->notices.changed_lists, 0);
}

void feed_stop(struct feed *feed)
{
    feed->is_stopped = true;
}
