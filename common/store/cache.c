#include "common/store/cache.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/crypto/secret.h"
#include "common/metrics/metrics.h"

/* The keys are already uniform. */
#define HASH_FUNCTION(key, length, hash) memcpy(&(hash), key, sizeof(hash))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

/* With more owners than this, starting afresh is cheaper than searching. */
#define MAX_OWNERS_TO_SEARCH 32

static struct metric bytes_held =
    METRIC_GAUGE("tenantgate_cache_bytes", "What a cache holds.", "cache");
static struct metric bytes_max =
    METRIC_GAUGE("tenantgate_cache_bytes_max", "The cap on a cache.", "cache");
static struct metric lookups =
    METRIC_COUNTER("tenantgate_cache_lookups_total", "Look-ups in a cache.", "cache", "outcome");

struct digest {
    unsigned char bytes[SHA256_BYTES];
};

struct item {
    UT_hash_handle hh;
    struct item *prev; /* in order of use, oldest first */
    struct item *next;
    struct digest key;
    int64_t expires_ms;
    int64_t count;
    size_t size;
    const char *owner;
    char value[];
};

struct cache {
    pthread_mutex_t lock;
    struct item *table;
    struct item *by_use;
    size_t bytes;
    size_t max_bytes;
    uint64_t drops;
    struct digest salt;
    const char *name; /* these three are for the metrics */
    int64_t hits;
    int64_t misses;
};

static void item_remove(struct cache *cache, struct item *item)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each item in the list is in the table */
    HASH_DELETE(hh, cache->table, item);
    DL_DELETE(cache->by_use, item);
    cache->bytes -= item->size;
    explicit_bzero(item, item->size);
    free(item);
}

static struct item *item_find(struct cache *cache, const struct digest *key)
{
    struct item *item;

    HASH_FIND(hh, cache->table, key, sizeof(*key), item);
    if (!item)
        return NULL;
    if (item->expires_ms <= clock_ms()) {
        item_remove(cache, item);
        return NULL;
    }
    DL_DELETE(cache->by_use, item);
    DL_APPEND(cache->by_use, item);
    return item;
}

/* What is never asked for again would otherwise stay, credentials and all, until the cache is full.
 * Each addition takes two, so they go faster than they come and no caller waits long. */
static void shed_expired(struct cache *cache)
{
    for (int shed = 0; shed < 2 && cache->by_use && cache->by_use->expires_ms <= clock_ms(); shed++)
        item_remove(cache, cache->by_use);
}

static struct item *item_add(struct cache *cache, const struct digest *key,
                             struct cache_entry entry)
{
    struct str value = str_of(entry.value);
    struct str owner = str_of(entry.owner);
    size_t size = sizeof(struct item) + value.len + owner.len + 2;
    struct item *item = size <= cache->max_bytes ? calloc(1, size) : NULL;

    if (!item)
        return NULL;
    shed_expired(cache);
    while (cache->by_use && cache->bytes + size > cache->max_bytes)
        item_remove(cache, cache->by_use);
    item->key = *key;
    item->expires_ms = clock_ms() + entry.ttl_ms;
    item->size = size;
    memcpy(item->value, value.data, value.len);
    item->owner = memcpy(item->value + value.len + 1, owner.data, owner.len);
    HASH_ADD(hh, cache->table, key, sizeof(*key), item);
    if (!item->hh.tbl) {
        free(item);
        return NULL;
    }
    DL_APPEND(cache->by_use, item);
    cache->bytes += size;
    return item;
}

static bool digest_key(const struct cache *cache, const char *key, struct digest *out)
{
    return sha256_salted(cache->salt.bytes, str_of(key), out->bytes);
}

static void cache_release(void *cache)
{
    cache_clear(cache);
}

struct cache *cache_new(struct arena *arena, size_t max_bytes)
{
    struct str salt = random_bytes(arena, SHA256_BYTES);
    struct cache *cache = ARENA_NEW(arena, struct cache);

    if (!cache)
        return NULL;
    *cache = (struct cache){.lock = PTHREAD_MUTEX_INITIALIZER, .max_bytes = max_bytes};
    memcpy(cache->salt.bytes, salt.data, salt.len);
    return arena_own(arena, cache, cache_release);
}

static void collect(void *context)
{
    struct cache *cache = context;

    pthread_mutex_lock(&cache->lock);
    metric_set(&bytes_held, LIST(cache->name), (int64_t)cache->bytes);
    metric_set(&lookups, LIST(cache->name, "hit"), cache->hits);
    metric_set(&lookups, LIST(cache->name, "miss"), cache->misses);
    pthread_mutex_unlock(&cache->lock);
}

const struct error *cache_publish(struct cache *cache, struct arena *arena, const char *name)
{
    if (!cache)
        return &error_no_memory;
    cache->name = name;
    metric_set(&bytes_max, LIST(name), (int64_t)cache->max_bytes);
    return metrics_add_collector(arena, collect, cache);
}

const char *cache_get(struct cache *cache, struct arena *arena, const char *key)
{
    const char *value = NULL;
    const struct item *item;
    struct digest digest;

    if (!digest_key(cache, key, &digest))
        return NULL;
    pthread_mutex_lock(&cache->lock);
    item = item_find(cache, &digest);
    if (item)
        value = str_copy(arena, str_of(item->value));
    cache->hits += item != NULL;
    cache->misses += item == NULL;
    pthread_mutex_unlock(&cache->lock);
    return arena_failed(arena) ? NULL : value;
}

uint64_t cache_ticket(struct cache *cache)
{
    uint64_t ticket;

    pthread_mutex_lock(&cache->lock);
    ticket = cache->drops;
    pthread_mutex_unlock(&cache->lock);
    return ticket;
}

static void remove_if_present(struct cache *cache, const struct digest *key)
{
    struct item *item = item_find(cache, key);

    if (item)
        item_remove(cache, item);
}

void cache_put(struct cache *cache, const struct arena *arena, uint64_t ticket,
               struct cache_entry entry)
{
    struct digest digest;

    if (arena_failed(arena) || entry.ttl_ms <= 0 || !digest_key(cache, entry.key, &digest))
        return;
    pthread_mutex_lock(&cache->lock);
    if (ticket == cache->drops) {
        remove_if_present(cache, &digest);
        item_add(cache, &digest, entry);
    }
    pthread_mutex_unlock(&cache->lock);
}

void cache_remove(struct cache *cache, const char *key)
{
    struct digest digest;

    if (!digest_key(cache, key, &digest)) {
        cache_clear(cache);
        return;
    }
    pthread_mutex_lock(&cache->lock);
    remove_if_present(cache, &digest);
    pthread_mutex_unlock(&cache->lock);
}

/* NULL means every owner. */
static void drop(struct cache *cache, const char *const *owners)
{
    pthread_mutex_lock(&cache->lock);
    cache->drops++;
    for (struct item *item = cache->by_use, *next; item; item = next) {
        next = item->next;
        if (!owners || list_contains(owners, item->owner))
            item_remove(cache, item);
    }
    pthread_mutex_unlock(&cache->lock);
}

void cache_drop_owners(struct cache *cache, const char *const *owners)
{
    if (list_length(owners))
        drop(cache, list_length(owners) <= MAX_OWNERS_TO_SEARCH ? owners : NULL);
}

void cache_clear(struct cache *cache)
{
    drop(cache, NULL);
}

int64_t cache_count(struct cache *cache, const char *key, int64_t window_ms, int64_t *left_ms)
{
    int64_t count = INT64_MAX;
    struct digest digest;
    struct item *item;

    *left_ms = window_ms;
    if (!digest_key(cache, key, &digest))
        return count;
    pthread_mutex_lock(&cache->lock);
    item = item_find(cache, &digest);
    if (!item)
        item = item_add(cache, &digest, (struct cache_entry){.ttl_ms = window_ms});
    if (item) {
        count = ++item->count;
        *left_ms = item->expires_ms - clock_ms();
    }
    pthread_mutex_unlock(&cache->lock);
    return count;
}
