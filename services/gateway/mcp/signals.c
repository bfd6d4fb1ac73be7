#include "services/gateway/mcp/signals.h"

#include <stdatomic.h>
#include <utlist.h>

#include "common/base/clock.h"
#include "common/store/sweep.h"

#define POLL_MS 100
#define MAX_PER_MINUTE 600 /* of a connection, on one replica */
#define COUNTER_BYTES (4 * MIB)

struct signal {
    struct signal *prev, *next;
    struct signals *all;
    const char *key;
    _Atomic int64_t value;
    struct bell *bell;
    size_t row; /* in the answer to the poll under way; past its end for a newcomer */
};

struct signals {
    struct db_pool *pool;
    struct cache *counters;
    pthread_mutex_t lock;
    struct signal *watched;
};

static const struct error error_too_often = ERROR_KIND(
    429, "too_many_requests",
    "This connection has passed the limit of " TEXT_OF(
        MAX_PER_MINUTE) " streams, subscriptions, "
                        "log levels, answers and cancellations a minute. Try again shortly.");

static const cJSON *list_keys(struct signals *all, struct arena *arena)
{
    cJSON *keys = json_new_array(arena);
    size_t count = 0;

    pthread_mutex_lock(&all->lock);
    for (struct signal *signal = all->watched; signal; signal = signal->next) {
        json_add(arena, keys, J_TEXT(NULL, signal->key));
        signal->row = count++;
    }
    pthread_mutex_unlock(&all->lock);
    return keys;
}

static void update(struct signal *signal, int64_t value)
{
    if (atomic_exchange(&signal->value, value) != value && signal->bell)
        bell_ring(signal->bell);
}

static const struct error *poll_watched(void *context, struct arena *arena)
{
    static const char sql[] =
        "SELECT coalesce((SELECT version FROM gateway.client_sessions WHERE key = watched),"
        " (SELECT 1 FROM gateway.cancellations WHERE key = watched AND expires_at > now()), 0)"
        " AS value FROM json_array_elements_text($1) WITH ORDINALITY AS keys (watched, n)"
        " ORDER BY n";
    struct signals *all = context;
    struct db db = {.pool = all->pool, .arena = arena};
    const cJSON *keys = list_keys(all, arena);
    const PGresult *rows;

    if (!json_count(keys))
        return NULL;
    TRY(db_query(&db, sql, SQL_ARGS(json_print(arena, keys)), &rows));
    pthread_mutex_lock(&all->lock);
    for (struct signal *signal = all->watched; signal; signal = signal->next)
        if (signal->row < rows_count(rows))
            update(signal, row_int(rows, signal->row, "value"));
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

static const struct error *sweep(void *context, struct arena *arena)
{
    return db_sweep(
        &(struct db){.pool = context, .arena = arena},
        LIST(SWEEP_EXPIRED("gateway.client_sessions"), SWEEP_EXPIRED("gateway.cancellations")));
}

const struct error *signals_start(struct service *service, struct arena *arena,
                                  struct gateway *gateway)
{
    struct cache *counters = cache_new(arena, COUNTER_BYTES);

    gateway->signals = ARENA_NEW(arena, struct signals);
    if (!counters || !gateway->signals)
        return &error_no_memory;
    *gateway->signals = (struct signals){
        .pool = gateway->pool, .counters = counters, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(service_run_task(service, (struct task){
                                      .name = "following clients' signals",
                                      .step = poll_watched,
                                      .context = gateway->signals,
                                      .interval_ms = POLL_MS,
                                  }));
    return service_run_task(service, (struct task){
                                         .name = "sweeping client sessions",
                                         .step = sweep,
                                         .context = gateway->pool,
                                         .interval_ms = SWEEP_INTERVAL_MS,
                                     });
}

const char *signal_key(const struct mcp_message *m, const char *subject)
{
    struct arena *arena = m->req->arena;

    return sha256_hex(arena,
                      str_of(list_key(arena, LIST(m->caller->connection_id, m->session, subject))));
}

static void unwatch(void *object)
{
    struct signal *signal = object;

    pthread_mutex_lock(&signal->all->lock);
    DL_DELETE(signal->all->watched, signal);
    pthread_mutex_unlock(&signal->all->lock);
}

struct signal *signal_watch(const struct gateway *gateway, struct arena *arena, const char *key,
                            int64_t value, struct bell *bell)
{
    struct signal *signal = ARENA_NEW(arena, struct signal);

    if (!signal)
        return NULL;
    *signal = (struct signal){
        .all = gateway->signals, .key = key, .value = value, .bell = bell, .row = SIZE_MAX};
    pthread_mutex_lock(&signal->all->lock);
    DL_APPEND(signal->all->watched, signal);
    pthread_mutex_unlock(&signal->all->lock);
    return arena_own(arena, signal, unwatch);
}

int64_t signal_value(const struct signal *signal)
{
    return signal->value;
}

const struct error *signals_admit(const struct mcp_message *m)
{
    struct cache *counters = gateway_of(m->req)->signals->counters;
    int64_t left_ms;

    if (cache_count(counters, m->caller->connection_id, 60000, &left_ms) <= MAX_PER_MINUTE)
        return NULL;
    if (!m->is_batched)
        reply_header(m->req, "Retry-After", text_from_int(m->req->arena, left_ms / 1000 + 1));
    return &error_too_often;
}
