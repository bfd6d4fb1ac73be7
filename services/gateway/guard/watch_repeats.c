#include "services/gateway/guard/watch_repeats.h"

#include <pthread.h>
#include <string.h>

#include "common/crypto/secret.h"

#define BUCKETS 16384
#define RUNS_PER_BUCKET 4

/* Identical calls within one window. */
struct run {
    uint64_t id;
    uint64_t outcome; /* of the latest */
    int64_t latest_ms;
    int64_t ends_ms;
    int calls;
};

struct repeats {
    pthread_mutex_t lock;
    struct str salt;
    int max_calls;
    int64_t window_ms;
    struct run buckets[BUCKETS][RUNS_PER_BUCKET];
};

struct repeats *repeats_new(struct arena *arena, int max_calls, int64_t window_ms)
{
    struct repeats *repeats = ARENA_NEW(arena, struct repeats);

    if (!repeats || pthread_mutex_init(&repeats->lock, NULL) != 0)
        return NULL;
    repeats->salt = random_bytes(arena, SHA256_BYTES);
    repeats->max_calls = max_calls;
    repeats->window_ms = window_ms;
    return repeats->salt.len ? repeats : NULL;
}

uint64_t repeats_digest(const struct repeats *repeats, struct arena *arena, const char *text)
{
    unsigned char bytes[SHA256_BYTES];
    uint64_t digest = 0;

    if (sha256_salted((const unsigned char *)repeats->salt.data, str_of(text), bytes))
        memcpy(&digest, bytes, sizeof(digest));
    else
        arena_fail(arena);
    return digest;
}

static int length_at(const struct run *run, int64_t at_ms)
{
    return run->ends_ms > at_ms ? run->calls : 0;
}

/* The call's own run, or else the one to give up for it: the shortest, and of those the stalest.
 * So a flood of calls that all differ does not push a loop out. */
static struct run *place_for(struct repeats *repeats, struct repeat call)
{
    struct run *bucket = repeats->buckets[call.id % BUCKETS];
    struct run *least = bucket;

    for (struct run *run = bucket; run < bucket + RUNS_PER_BUCKET; run++) {
        int longer_by = length_at(run, call.at_ms) - length_at(least, call.at_ms);

        if (run->id == call.id)
            return run;
        if (longer_by < 0 || (longer_by == 0 && run->latest_ms < least->latest_ms))
            least = run;
    }
    return least;
}

/* From when the call no longer adds to the run. */
static int64_t free_from_ms(const struct run *run, struct repeat call)
{
    int64_t paced_ms = run->latest_ms + REPEATS_POLLING_PACE_MS;

    return call.writes || run->ends_ms < paced_ms ? run->ends_ms : paced_ms;
}

int64_t repeats_wait_ms(struct repeats *repeats, struct repeat call)
{
    int64_t wait_ms = 0;
    const struct run *run;

    pthread_mutex_lock(&repeats->lock);
    run = place_for(repeats, call);
    if (run->id == call.id && run->calls >= repeats->max_calls)
        wait_ms = free_from_ms(run, call) - call.at_ms;
    pthread_mutex_unlock(&repeats->lock);
    return wait_ms > 0 ? wait_ms : 0;
}

void repeats_record(struct repeats *repeats, struct repeat call, uint64_t outcome)
{
    struct run *run;

    pthread_mutex_lock(&repeats->lock);
    run = place_for(repeats, call);
    /* A write's result proves no progress: each copy of an order has a new id. */
    if (run->id != call.id || run->ends_ms <= call.at_ms ||
        (!call.writes && run->outcome != outcome))
        *run = (struct run){.id = call.id, .ends_ms = call.at_ms + repeats->window_ms, .calls = 1};
    else if (call.at_ms < free_from_ms(run, call))
        run->calls++;
    run->outcome = outcome;
    if (call.at_ms > run->latest_ms)
        run->latest_ms = call.at_ms;
    pthread_mutex_unlock(&repeats->lock);
}
