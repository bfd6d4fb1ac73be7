/* How counters are kept in Redis. Internal to common/store. */
#pragma once

#include "common/base/str.h"
#include "common/store/redis.h"

struct counter_key {
    unsigned char bytes[16];
};

/* One counter's part in an exchange. */
struct counter_report {
    struct counter_key key;
    uint64_t window; /* the sender's own */
    int64_t events;  /* admitted already, so they are added whatever the limit */
    int64_t limit;
    int64_t left_ms; /* of the window: the sender's idea, and afterwards Redis's */
    int64_t total;   /* afterwards, of all processes */
};

struct counter_reports {
    struct counter_report *each;
    size_t count;
    bool asks_for_one; /* more event, under all of the counters or none */
    bool was_granted;
};

/* One round trip, which is atomic. After a failure, the events may or may not have been added. */
const struct error *counters_redis_exchange(struct redis *redis, struct arena *arena,
                                            struct counter_reports *reports) MUST_CHECK;
