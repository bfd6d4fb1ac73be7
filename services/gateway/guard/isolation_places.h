/* The places that calls to backends take, one each. A backend may hold seven eighths of what the
 * others leave. Within it, a user or a host may hold only as many as it leaves free. It takes no
 * lock. */
#pragma once

#include <stdbool.h>

#include "common/base/tally.h"

/* What the backends share. */
struct place_pool {
    int size;
    int held;
    bool has_one_backend;
};

struct place {
    struct tally_mark user;
    struct tally_mark host; /* its key is NULL unless the backend has several */
};

/* One backend's. */
struct places {
    struct place_pool *pool;
    int fixed_cap; /* the operator's; 0 for none */
    int held;
    struct tally holders; /* users by their ids, and hosts by their URLs */
};

enum place_answer {
    PLACE_FREE,
    PLACE_NONE_LEFT,
    PLACE_OVER_SHARE,
};

/* It leaves a quarter of the threads for OAuth, lists and all else that calls no backend. */
struct place_pool place_pool_for(int threads, bool has_one_backend);

/* At this moment: without a fixed cap, it falls as other backends take places, but not below 1. */
int places_cap(const struct places *places);

enum place_answer places_ask(const struct places *places, const struct place *wanted);
/* The place must stay where it is until it is given back. */
void places_take(struct places *places, struct place *place);
void places_give_back(struct places *places, struct place *place);
