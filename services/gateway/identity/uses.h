/* When each connection was last used. The time is only shown, and ranks a user's connections, so
 * noting it waits for no lock and fails no call. */
#pragma once

#include "common/store/db.h"

#define USES_INTERVAL_MS 500

struct uses;

/* NULL if the arena has failed. */
struct uses *uses_new(struct arena *arena, struct db_pool *pool);

/* A first use is stored at once, so that a new connection does not pass for an abandoned one. The
 * others wait for the next batch, since a write of its own would be a third of a cold call's cost.
 */
void uses_note(struct uses *uses, struct arena *arena, const char *connection_id, bool is_first);

/* A task's step, for a `struct uses`. */
const struct error *uses_store(void *context, struct arena *arena);
