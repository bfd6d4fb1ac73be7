#include "common/base/pool.h"

#include "common/base/clock.h"

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t slot_freed;
    size_t max_taken;
    size_t free_slots;
    void **idle;
    size_t idle_count;
    size_t max_idle;
    void (*destroy)(void *item);
};

static void pool_release(void *object)
{
    struct pool *pool = object;

    while (pool->idle_count)
        pool->destroy(pool->idle[--pool->idle_count]);
}

struct pool *pool_new(struct arena *arena, size_t max_taken, size_t max_idle,
                      void (*destroy)(void *item))
{
    struct pool *pool = ARENA_NEW(arena, struct pool);
    void **idle = ARENA_ARRAY(arena, void *, max_idle);

    if (!pool || !idle)
        return NULL;
    *pool = (struct pool){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .slot_freed = PTHREAD_COND_INITIALIZER,
        .max_taken = max_taken,
        .free_slots = max_taken,
        .idle = idle,
        .max_idle = max_idle,
        .destroy = destroy,
    };
    return arena_own(arena, pool, pool_release);
}

bool pool_take(struct pool *pool, int64_t deadline_ms, void **item)
{
    bool taken;

    pthread_mutex_lock(&pool->lock);
    while (!pool->free_slots && clock_wait_until(&pool->slot_freed, &pool->lock, deadline_ms))
        continue;
    taken = pool->free_slots > 0;
    if (taken) {
        pool->free_slots--;
        *item = pool->idle_count ? pool->idle[--pool->idle_count] : NULL;
    }
    pthread_mutex_unlock(&pool->lock);
    return taken;
}

void pool_give(struct pool *pool, void *item)
{
    pthread_mutex_lock(&pool->lock);
    if (item && pool->idle_count < pool->max_idle) {
        pool->idle[pool->idle_count++] = item;
        item = NULL;
    }
    pool->free_slots++;
    pthread_cond_signal(&pool->slot_freed);
    pthread_mutex_unlock(&pool->lock);
    if (item)
        pool->destroy(item);
}

void pool_drop_idle(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool_release(pool);
    pthread_mutex_unlock(&pool->lock);
}

size_t pool_taken(struct pool *pool)
{
    size_t taken;

    pthread_mutex_lock(&pool->lock);
    taken = pool->max_taken - pool->free_slots;
    pthread_mutex_unlock(&pool->lock);
    return taken;
}
