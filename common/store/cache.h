/* A bounded, expiring map of text to text in this process, for any thread. When it is full, the
 * least recently used entry goes. Keys are kept only as salted hashes, so a key may be a token, and
 * a client cannot choose keys that collide. */
#pragma once

#include "common/base/error.h"
#include "common/base/str.h"

struct cache;

/* NULL on failure. Lives as long as the arena. */
struct cache *cache_new(struct arena *arena, size_t max_bytes);

/* Gives its size and its hits as metrics, under a name that must last as long as the cache. */
const struct error *cache_publish(struct cache *cache, struct arena *arena,
                                  const char *name) MUST_CHECK;

/* A copy in the arena, or NULL. */
const char *cache_get(struct cache *cache, struct arena *arena, const char *key);

/* Take a ticket before reading the source of a value, and show it when storing the value. If
 * anything was dropped in between, the value may be out of date already, and is not stored. */
uint64_t cache_ticket(struct cache *cache);

struct cache_entry {
    const char *key;
    const char *value;
    const char *owner; /* for cache_drop_owners; may be NULL */
    int64_t ttl_ms;
};

/* Does nothing if the arena, which built the entry, has failed. */
void cache_put(struct cache *cache, const struct arena *arena, uint64_t ticket,
               struct cache_entry entry);

void cache_remove(struct cache *cache, const char *key);
void cache_drop_owners(struct cache *cache, const char *const *owners);
void cache_clear(struct cache *cache);

/* Counts one event under `key`, in a window that starts with the first. Returns the count so far,
 * or INT64_MAX if it cannot count, and sets the time left in the window. */
int64_t cache_count(struct cache *cache, const char *key, int64_t window_ms, int64_t *left_ms);
