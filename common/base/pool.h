/* A bounded set of reusable connections, shared between threads. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "common/base/arena.h"

struct pool;

/* At most `max_taken` slots are out at once and `max_idle` items wait for reuse. The pool lives
 * as long as the arena, and calls `destroy` on items that it does not keep. */
struct pool *pool_new(struct arena *arena, size_t max_taken, size_t max_idle,
                      void (*destroy)(void *item));

/* Takes a slot, or returns false if none came free by the deadline. *item is the most recently
 * used item, or NULL if the caller must make one. */
bool pool_take(struct pool *pool, int64_t deadline_ms, void **item) MUST_CHECK;

/* Returns the slot, with its item or with NULL if that is broken and gone. */
void pool_give(struct pool *pool, void *item);

/* Destroys the items that wait for reuse. */
void pool_drop_idle(struct pool *pool);

/* How many slots are out. */
size_t pool_taken(struct pool *pool);
