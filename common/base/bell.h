/* Wakes one thread. A ring is kept until that thread waits, so none is missed. */
#pragma once

#include "common/base/clock.h"

struct bell {
    pthread_mutex_t lock;
    pthread_cond_t rung;
    bool has_rung;
};

/* clang-format off */
#define BELL_INITIALIZER {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, false}
/* clang-format on */

void bell_ring(struct bell *bell);

/* False if the deadline came first. */
bool bell_await(struct bell *bell, int64_t deadline_ms);
