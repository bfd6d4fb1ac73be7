#include "services/gateway/identity/revocations.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/metrics/metrics.h"

#define MAX_BLIND_MS 10000
#define MAX_OWNERS 1000

static struct metric poll_age =
    METRIC_GAUGE("tenantgate_revocation_poll_age_seconds",
                 "Time since revocations were last read, or since start-up.", NULL);

struct follower {
    const struct follower *next;
    revocations_follower *follow;
    void *context;
};

struct revocations {
    struct db_pool *pool;
    struct cache *cache;
    const struct follower *followers;
    pthread_mutex_t polling; /* so that what was read later is applied later */
    char *snapshot;          /* of the last poll, which has seen all that was committed in it */
    _Atomic int64_t current_until_ms;
    int64_t created_ms;
};

static const struct error error_blind = {
    .status = 503,
    .code = "temporarily_unavailable",
    .message = "Tokens cannot be checked right now. Try again shortly.",
    .cause = "revocations have not been read for 10 s",
};

static void revocations_release(void *object)
{
    struct revocations *revocations = object;

    free(revocations->snapshot);
    pthread_mutex_destroy(&revocations->polling);
}

static void collect_age(void *context)
{
    const struct revocations *revocations = context;
    int64_t until_ms = revocations->current_until_ms;
    int64_t polled_ms = until_ms ? until_ms - MAX_BLIND_MS : revocations->created_ms;

    metric_set_us(&poll_age, NULL, (clock_ms() - polled_ms) * 1000);
}

const struct error *revocations_new(struct arena *arena, struct cache *cache,
                                    struct revocations **out)
{
    *out = arena_own(arena, ARENA_NEW(arena, struct revocations), revocations_release);
    if (!*out)
        return &error_no_memory;
    pthread_mutex_init(&(*out)->polling, NULL);
    (*out)->cache = cache;
    (*out)->created_ms = clock_ms();
    TRY(metrics_add_collector(arena, collect_age, *out));
    /* A pool of its own, so that a flood of requests cannot starve the poll. */
    return db_pool_from_env(arena, "revocations", "TENANTGATE_GATEWAY_DATABASE_URL", &(*out)->pool);
}

const struct error *revocations_require_current(const struct revocations *revocations)
{
    return clock_ms() < revocations->current_until_ms ? NULL : &error_blind;
}

void revocations_follow(struct revocations *revocations, struct arena *arena,
                        revocations_follower *follow, void *context)
{
    struct follower *follower = ARENA_NEW(arena, struct follower);

    if (!follower)
        return;
    *follower = (struct follower){revocations->followers, follow, context};
    revocations->followers = follower;
}

static const struct error *read_and_apply(struct revocations *revocations, struct arena *arena)
{
    /* Exactly the rows whose transactions committed between two snapshots, in whatever order they
     * began. Past the limit the whole cache goes anyway. */
    static const char sql[] =
        "SELECT pg_current_snapshot() AS snapshot, array_to_json(ARRAY("
        " SELECT DISTINCT owner FROM gateway.revocations WHERE xid >= pg_snapshot_xmin($1)"
        " AND NOT pg_visible_in_snapshot(xid, $1) AND pg_visible_in_snapshot(xid, pg_current_snapshot())"
        " LIMIT " TEXT_OF(MAX_OWNERS) ")) AS owners";
    struct db db = {.pool = revocations->pool, .arena = arena};
    int64_t started_ms = clock_ms();
    const PGresult *rows;
    const char *const *revoked;
    char *snapshot;
    cJSON *owners;
    bool has_gap;

    TRY(db_query(&db, sql, SQL_ARGS(revocations->snapshot), &rows));
    TRY(json_parse_within(arena, str_of(row_text(rows, 0, "owners")), JSON_DEFAULT_LIMITS,
                          &owners));
    revoked = json_text_list(arena, owners);
    TRY(error_if_arena_failed(arena));

    /* After a long gap, rows may have been swept, or the database restored. */
    has_gap = revocations_require_current(revocations) || list_length(revoked) == MAX_OWNERS;
    for (const struct follower *one = revocations->followers; one; one = one->next)
        TRY(one->follow(one->context, &db, has_gap ? NULL : revoked));
    snapshot = strdup(row_text(rows, 0, "snapshot"));
    if (!snapshot)
        return &error_no_memory;
    if (has_gap)
        cache_clear(revocations->cache);
    cache_drop_owners(revocations->cache, revoked);
    free(revocations->snapshot);
    revocations->snapshot = snapshot;
    revocations->current_until_ms = started_ms + MAX_BLIND_MS;
    return NULL;
}

const struct error *revocations_poll(void *context, struct arena *arena)
{
    struct revocations *revocations = context;
    const struct error *error;

    pthread_mutex_lock(&revocations->polling);
    error = read_and_apply(revocations, arena);
    pthread_mutex_unlock(&revocations->polling);
    return error;
}

void revocations_catch_up(struct revocations *revocations, struct arena *arena)
{
    const struct error *error = revocations_poll(revocations, arena);

    if (error)
        LOG(LOG_WARN, "a change waits for the next poll",
            LOG_TEXT("cause", error_describe(arena, error)));
}
