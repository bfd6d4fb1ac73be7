/* Tells a loop of identical calls from polling, in a fixed amount of memory, for any thread. */
#pragma once

#include "common/base/str.h"

/* A read that comes this long after the last is polling: a second, less a timer's jitter. */
#define REPEATS_POLLING_PACE_MS 900

struct repeats;

/* NULL on failure. Lives as long as the arena. */
struct repeats *repeats_new(struct arena *arena, int max_calls, int64_t window_ms);

struct repeat {
    uint64_t id; /* the same for identical calls */
    bool writes;
    int64_t at_ms;
};

/* Salted, so that a client cannot choose texts that collide. */
uint64_t repeats_digest(const struct repeats *repeats, struct arena *arena, const char *text);

/* How long the call would have to wait so as not to be part of a loop; 0 if it is not. */
int64_t repeats_wait_ms(struct repeats *repeats, struct repeat call);

/* Records a call that ran, with a digest of what came of it. */
void repeats_record(struct repeats *repeats, struct repeat call, uint64_t outcome);
