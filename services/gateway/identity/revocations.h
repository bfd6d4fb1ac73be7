/* Keeps this replica's credential cache and controls in step with changes made on any replica. */
#pragma once

#include "common/base/error.h"
#include "common/store/cache.h"
#include "common/store/db.h"

#define REVOCATIONS_INTERVAL_MS 250

struct revocations;

const struct error *revocations_new(struct arena *arena, struct cache *cache,
                                    struct revocations **out) MUST_CHECK;

/* Is told what was announced since the last poll, or NULL if anything may have changed. A poll
 * counts only if its followers succeed. They are added before the first poll. */
typedef const struct error *revocations_follower(void *context, struct db *db,
                                                 const char *const *owners);
void revocations_follow(struct revocations *revocations, struct arena *arena,
                        revocations_follower *follow, void *context);

/* Polls now, so that what this replica has just committed holds here before it answers. */
void revocations_catch_up(struct revocations *revocations, struct arena *arena);

/* A task step; its context is the revocations. */
const struct error *revocations_poll(void *context, struct arena *arena);

/* Refuses, with a 503, once no poll has succeeded for 10 seconds: the cache may be wrong. */
const struct error *revocations_require_current(const struct revocations *revocations) MUST_CHECK;
