#include "common/store/counters.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/crypto/hmac.h"
#include "common/crypto/secret.h"
#include "common/store/counters_redis.h"

/* The keys are already uniform. */
#define HASH_FUNCTION(key, length, hash) memcpy(&(hash), key, sizeof(hash))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#define UNREPORTED_SHARE 20
#define MAX_ASKS 3
#define TIMEOUT_MS 250
#define BATCH_SIZE 256
#define MAX_BATCHES_PER_STEP 32

struct counter {
    UT_hash_handle hh;
    struct counter *prev, *next; /* in order of use, oldest first */
    struct counter *prev_due, *next_due;
    struct counter_key key;
    uint64_t window; /* tells a late reply from one about this window */
    int64_t ends_ms;
    int64_t own;     /* all that this process has admitted */
    int64_t unsent;  /* of those; the counter is due while there are any */
    int64_t sending; /* of those */
    int64_t total;   /* the most that Redis has told of */
};

struct counters {
    struct counters_settings settings;
    struct hmac *namer;
    pthread_mutex_t lock;
    struct counter *table;
    struct counter *by_use;
    struct counter *due;
    uint64_t windows;
    bool is_shared; /* Redis is there, and answered last time */
};

/* An event on its way in. `counters` is good only while the lock is held. */
struct event {
    const struct quotas *quotas;
    struct counter_key keys[COUNTERS_MAX_QUOTAS];
    struct counter *counters[COUNTERS_MAX_QUOTAS];
    int64_t now_ms;
};

static void clear_unsent(struct counters *all, struct counter *counter)
{
    if (counter->unsent)
        DL_DELETE2(all->due, counter, prev_due, next_due);
    counter->unsent = 0;
}

static void counter_remove(struct counters *all, struct counter *counter)
{
    clear_unsent(all, counter);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each one in the list is in the table */
    HASH_DELETE(hh, all->table, counter);
    DL_DELETE(all->by_use, counter);
    free(counter);
}

static struct counter *counter_find(const struct counters *all, const struct counter_key *key)
{
    struct counter *counter;

    HASH_FIND(hh, all->table, key, sizeof(*key), counter);
    return counter;
}

static struct counter *counter_add(struct counters *all, const struct counter_key *key,
                                   int64_t now_ms)
{
    struct counter *oldest = all->by_use;
    struct counter *counter;

    if (oldest && (oldest->ends_ms <= now_ms || HASH_COUNT(all->table) >= all->settings.capacity))
        counter_remove(all, oldest);
    counter = calloc(1, sizeof(*counter));
    if (!counter)
        return NULL;
    counter->key = *key;
    HASH_ADD(hh, all->table, key, sizeof(*key), counter);
    if (!counter->hh.tbl) {
        free(counter);
        return NULL;
    }
    DL_APPEND(all->by_use, counter);
    return counter;
}

/* The counter, in a window that is open. NULL when out of memory. */
static struct counter *counter_open(struct counters *all, const struct counter_key *key,
                                    int64_t window_ms, int64_t now_ms)
{
    struct counter *counter = counter_find(all, key);

    if (!counter)
        counter = counter_add(all, key, now_ms);
    if (!counter)
        return NULL;
    DL_DELETE(all->by_use, counter);
    DL_APPEND(all->by_use, counter);
    if (counter->ends_ms <= now_ms) {
        clear_unsent(all, counter);
        counter->own = counter->sending = counter->total = 0;
        counter->window = ++all->windows;
        counter->ends_ms = now_ms + window_ms;
    }
    return counter;
}

static void counters_release(void *counters)
{
    struct counters *all = counters;

    while (all->by_use)
        counter_remove(all, all->by_use);
}

struct counters *counters_new(struct arena *arena, struct counters_settings settings)
{
    struct counters *all = ARENA_NEW(arena, struct counters);

    if (!all)
        return NULL;
    if (settings.redis)
        redis_set_timeout(settings.redis, TIMEOUT_MS);
    *all = (struct counters){
        .settings = settings,
        .namer = hmac_new(arena, settings.secret),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .is_shared = settings.redis,
    };
    return arena_own(arena, all, counters_release);
}

static struct counter_report start_report(struct counters *all, struct counter *counter,
                                          int64_t limit, int64_t now_ms)
{
    struct counter_report report = {
        .key = counter->key,
        .window = counter->window,
        .events = counter->unsent,
        .limit = limit,
        .left_ms = counter->ends_ms - now_ms,
    };

    counter->sending += counter->unsent;
    clear_unsent(all, counter);
    return report;
}

/* Replies may overtake each other, so a total only rises and a window only shortens. */
static void finish_report(struct counters *all, const struct counter_report *report)
{
    struct counter *counter = counter_find(all, &report->key);
    int64_t ends_ms = clock_ms() + report->left_ms;

    if (!counter || counter->window != report->window)
        return;
    counter->sending -= report->events;
    if (report->total > counter->total)
        counter->total = report->total;
    if (ends_ms < counter->ends_ms)
        counter->ends_ms = ends_ms;
}

/* Lets go of the lock meanwhile. What fails is not sent again: a Redis that was only frozen would
 * count it twice. */
static const struct error *exchange(struct counters *all, struct arena *arena,
                                    struct counter_reports *reports)
{
    const struct error *error;

    pthread_mutex_unlock(&all->lock);
    error = counters_redis_exchange(all->settings.redis, arena, reports);
    pthread_mutex_lock(&all->lock);
    if (!error_is(error, &error_no_memory))
        all->is_shared = !error;
    for (size_t i = 0; i < reports->count; i++)
        finish_report(all, &reports->each[i]);
    return error;
}

static const struct error *name_event(const struct counters *all, struct arena *arena,
                                      const struct quotas *quotas, struct event *out)
{
    out->quotas = quotas;
    for (size_t i = 0; i < quotas->count; i++) {
        struct str mac = hmac_of(all->namer, arena, str_of(quotas->each[i].name));

        TRY(error_if_arena_failed(arena));
        memcpy(out->keys[i].bytes, mac.data, sizeof(out->keys[i].bytes));
    }
    return NULL;
}

static const struct error *look_up(struct counters *all, struct event *event, struct shortage *out)
{
    *out = (struct shortage){0};
    event->now_ms = clock_ms();
    for (size_t i = 0; i < event->quotas->count; i++) {
        const struct quota *quota = &event->quotas->each[i];
        struct counter *counter =
            counter_open(all, &event->keys[i], quota->window_ms, event->now_ms);

        if (!counter)
            return &error_no_memory;
        event->counters[i] = counter;
        if ((counter->own >= quota->limit || counter->total + counter->unsent >= quota->limit) &&
            counter->ends_ms - event->now_ms > out->wait_ms)
            *out = (struct shortage){.wait_ms = counter->ends_ms - event->now_ms, .index = i};
    }
    return NULL;
}

static bool must_ask(const struct counters *all, const struct event *event)
{
    for (size_t i = 0; all->is_shared && i < event->quotas->count; i++) {
        const struct counter *counter = event->counters[i];
        int64_t left = event->quotas->each[i].limit - counter->total;

        if (counter->unsent + counter->sending >= left / UNREPORTED_SHARE)
            return true;
    }
    return false;
}

/* Whether Redis has counted the event. */
static bool ask(struct counters *all, struct arena *arena, const struct event *event)
{
    struct counter_report each[COUNTERS_MAX_QUOTAS];
    struct counter_reports reports = {
        .each = each, .count = event->quotas->count, .asks_for_one = true};

    for (size_t i = 0; i < reports.count; i++)
        each[i] =
            start_report(all, event->counters[i], event->quotas->each[i].limit, event->now_ms);
    return !exchange(all, arena, &reports) && reports.was_granted;
}

static const struct error *take(struct counters *all, struct arena *arena, struct event *event,
                                struct shortage *out)
{
    bool is_reported = false;

    TRY(look_up(all, event, out));
    /* The window that Redis refused for may end while it answers, and the next must be asked too.
     */
    for (int asked = 0; asked < MAX_ASKS && !is_reported && !out->wait_ms && must_ask(all, event);
         asked++) {
        is_reported = ask(all, arena, event);
        TRY(look_up(all, event, out));
    }
    if (is_reported)
        *out = (struct shortage){0};
    else if (!out->wait_ms && must_ask(all, event))
        out->wait_ms = 1;
    for (size_t i = 0; !out->wait_ms && i < event->quotas->count; i++) {
        struct counter *counter = event->counters[i];

        counter->own++;
        if (!is_reported && counter->unsent++ == 0)
            DL_APPEND2(all->due, counter, prev_due, next_due);
    }
    return NULL;
}

const struct error *counters_take(struct counters *counters, struct arena *arena,
                                  const struct quotas *quotas, struct shortage *out)
{
    const struct error *error;
    struct event event;

    TRY(name_event(counters, arena, quotas, &event));
    pthread_mutex_lock(&counters->lock);
    error = take(counters, arena, &event, out);
    pthread_mutex_unlock(&counters->lock);
    return error;
}

const struct error *counters_peek(struct counters *counters, struct arena *arena,
                                  const struct quotas *quotas, struct shortage *out)
{
    const struct error *error;
    struct event event;

    TRY(name_event(counters, arena, quotas, &event));
    pthread_mutex_lock(&counters->lock);
    error = look_up(counters, &event, out);
    pthread_mutex_unlock(&counters->lock);
    return error;
}

static const struct error *share_batch(struct counters *all, struct arena *arena, bool *is_full)
{
    struct counter_report *each = ARENA_ARRAY(arena, struct counter_report, BATCH_SIZE);
    struct counter_reports reports = {.each = each};
    int64_t now_ms = clock_ms();

    *is_full = false;
    if (!each)
        return &error_no_memory;
    while (all->due && reports.count < BATCH_SIZE) {
        if (all->due->ends_ms > now_ms)
            each[reports.count++] = start_report(all, all->due, 0, now_ms);
        else
            clear_unsent(all, all->due);
    }
    *is_full = reports.count == BATCH_SIZE;
    return exchange(all, arena, &reports);
}

const struct error *counters_share(void *counters, struct arena *arena)
{
    struct counters *all = counters;
    const struct error *error = NULL;
    bool is_full = true;

    pthread_mutex_lock(&all->lock);
    /* An empty report goes first, so that none with events is lost on a Redis that is away. */
    if (!all->is_shared)
        error = exchange(all, arena, &(struct counter_reports){0});
    /* What comes due during the last batch waits for the next step. */
    for (int batch = 0; !error && all->due && is_full && batch < MAX_BATCHES_PER_STEP; batch++)
        error = share_batch(all, arena, &is_full);
    pthread_mutex_unlock(&all->lock);
    return error;
}
