#include "services/token-broker/leases.h"

#include <pthread.h>

struct leases {
    pthread_mutex_t lock;
    struct lease *held;
};

struct leases *leases_new(struct arena *arena)
{
    struct leases *leases = ARENA_NEW(arena, struct leases);

    if (leases)
        *leases = (struct leases){.lock = PTHREAD_MUTEX_INITIALIZER};
    return leases;
}

void leases_hold(const struct vault *vault, const struct grant *grant, struct lease *lease)
{
    struct leases *leases = vault->broker->leases;

    pthread_mutex_lock(&leases->lock);
    *lease = (struct lease){leases->held, vault->user_id, grant->id};
    leases->held = lease;
    pthread_mutex_unlock(&leases->lock);
}

void leases_release(const struct vault *vault, struct lease *lease)
{
    struct leases *leases = vault->broker->leases;
    struct lease **link = &leases->held;

    pthread_mutex_lock(&leases->lock);
    while (*link != lease)
        link = &(*link)->next;
    *link = lease->next;
    pthread_mutex_unlock(&leases->lock);
}

const struct error *leases_renew(void *context, struct arena *arena)
{
    const struct broker *broker = context;
    struct buf users = buf_new(arena);
    struct buf grants = buf_new(arena);

    pthread_mutex_lock(&broker->leases->lock);
    for (const struct lease *lease = broker->leases->held; lease; lease = lease->next) {
        buf_format(&users, "%s%s", users.len ? "," : "", lease->user_id);
        buf_format(&grants, "%s%s", grants.len ? "," : "", lease->grant_id);
    }
    pthread_mutex_unlock(&broker->leases->lock);
    if (!users.len)
        return error_if_arena_failed(arena);
    return vault_extend_leases(&(struct db){.pool = broker->pool, .arena = arena}, buf_text(&users),
                               buf_text(&grants));
}

void leases_watch(struct lease_watch *watch, const struct grant *grant, int pause_ms)
{
    watch->silent_ms = grant->lease == watch->lease ? watch->silent_ms + pause_ms : 0;
    watch->lease = grant->lease;
}

int64_t leases_abandoned(const struct lease_watch *watch)
{
    return watch->silent_ms >= LEASE_SILENCE_MS ? watch->lease : 0;
}
