/* Bounds the memory that a listener's requests take for large messages, all together. A message
 * counts as eight times its size, for the copies that are made of it. Small ones are free: threads
 * bound those.
 *
 * Three quarters are a pool, which is paid into as bytes arrive. Replies that have each taken some
 * could wait for one another for ever, so the rest is lanes, each with room for a whole reply. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

#define BUDGET_FREE_BYTES (16 * KIB)

struct budget;

/* One request's part. It starts as zeros, and a NULL budget allows everything. */
struct charge {
    struct budget *budget;
    int64_t waits_until_ms; /* for room for a reply */
    bool is_owed_reply;     /* the request has had an effect, so after that wait it overdraws */

    /* Its own. */
    bool has_lane;
    size_t pooled;
    size_t reply_bytes;
};

extern const struct error error_over_budget; /* 503 */

/* NULL on failure. */
struct budget *budget_new(struct arena *arena, size_t bytes, size_t largest_reply);

/* For a message that can be refused before anything is done. It never waits. */
const struct error *charge_add(struct charge *charge, size_t bytes) MUST_CHECK;

/* For a server's reply, of which `bytes` have come. Holds its reader back while there is no room.
 * A later reply to the same request uses the same room. */
const struct error *charge_reply(struct charge *charge, size_t bytes) MUST_CHECK;

void charge_release(struct charge *charge);
