/* Counts events in fixed windows, for any thread, and shares the counts between processes through
 * Redis. A window starts with its first event.
 *
 * A process admits events by itself and reports them in batches, but never holds more unreported
 * than a twentieth of what it last saw left. Beyond that it asks Redis first. So a limit is passed
 * by at most a twentieth for each process, and one under 20 is exact.
 *
 * Without Redis, or from a failure until counters_share succeeds, each process counts alone. */
#pragma once

#include "common/base/str.h"
#include "common/store/redis.h"

#define COUNTERS_MAX_QUOTAS 16
#define COUNTERS_SHARE_INTERVAL_MS 100

struct counters;

struct counters_settings {
    struct redis *redis; /* may be NULL; it is given a short timeout */
    struct str secret;   /* names are kept only as HMACs under this, here and in Redis */
    size_t capacity;     /* the least recently used counter goes; at least COUNTERS_MAX_QUOTAS */
};

/* NULL on failure. Lives as long as the arena. */
struct counters *counters_new(struct arena *arena, struct counters_settings settings);

struct quota {
    const char *name;
    int64_t limit;
    int64_t window_ms;
};

/* An event falls under each of these. Their names differ. */
struct quotas {
    struct quota each[COUNTERS_MAX_QUOTAS];
    size_t count;
};

struct shortage {
    int64_t wait_ms; /* 0 if there is room */
    size_t index;    /* of the spent quota whose window ends last */
};

/* Counts one event under all of the quotas, or under none if one of them is spent. Only a lack of
 * memory is an error. */
const struct error *counters_take(struct counters *counters, struct arena *arena,
                                  const struct quotas *quotas, struct shortage *out) MUST_CHECK;

/* Counts nothing, and goes by what this process knows. */
const struct error *counters_peek(struct counters *counters, struct arena *arena,
                                  const struct quotas *quotas, struct shortage *out) MUST_CHECK;

/* A background task's step, for counters that have a Redis. */
const struct error *counters_share(void *counters, struct arena *arena) MUST_CHECK;
