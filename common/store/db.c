#include "common/store/db.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/env.h"
#include "common/base/pool.h"
#include "common/metrics/metrics.h"
#include "common/store/db_connection.h"

static struct metric connections_max =
    METRIC_GAUGE("tenantgate_db_pool_connections_max", "The size of a database pool.", "pool");
static struct metric connections_in_use = METRIC_GAUGE(
    "tenantgate_db_pool_connections_in_use", "Connections taken from a database pool.", "pool");
static struct metric wait_timeouts =
    METRIC_COUNTER("tenantgate_db_pool_wait_timeouts_total",
                   "Waits for a free connection that timed out.", "pool");

struct db_pool {
    struct db_settings settings;
    struct pool *connections;
};

struct db_sequel {
    struct db_sequel *next;
    void (*run)(const void *context);
    const void *context;
};

static void collect_use(void *context)
{
    const struct db_pool *pool = context;

    metric_set(&connections_in_use, LIST(pool->settings.name),
               (int64_t)pool_taken(pool->connections));
}

static const struct error *publish(struct arena *arena, struct db_pool *pool)
{
    metric_set(&connections_max, LIST(pool->settings.name), pool->settings.connections);
    metric_declare(&wait_timeouts, LIST(pool->settings.name));
    return metrics_add_collector(arena, collect_use, pool);
}

/* libpq ends a password at its first @ or /, and would quote the rest as a host or a port. */
static bool has_unescaped_password(const char *url)
{
    const char *rest;

    if (!text_starts_with(url, "postgres://") && !text_starts_with(url, "postgresql://"))
        return false;
    rest = strstr(url, "://") + strlen("://");
    rest += strcspn(rest, "@/");
    return *rest && rest[1 + strcspn(rest + 1, "@?")] == '@';
}

const struct error *db_check_url(struct arena *arena, const char *name, const char *url)
{
    PQconninfoOption *parsed = PQconninfoParse(url, NULL);
    bool is_sound = parsed && !has_unescaped_password(url);

    PQconninfoFree(parsed);
    if (is_sound)
        return NULL;
    return error_say(arena, &error_setup,
                     "%s is not a URL like postgres://user:password@host/database, with %%40 for @ "
                     "and %%2F for / in the password",
                     name);
}

const struct error *db_pool_new(struct arena *arena, struct db_settings settings,
                                struct db_pool **out)
{
    struct db_pool *pool = ARENA_NEW(arena, struct db_pool);
    size_t size = (size_t)settings.connections;

    TRY(db_check_url(arena, settings.url_name, settings.url));
    if (!pool)
        return &error_no_memory;
    *pool = (struct db_pool){settings, pool_new(arena, size, size, db_connection_close)};
    *out = pool;
    TRY(error_if_arena_failed(arena));
    return settings.name ? publish(arena, pool) : NULL;
}

const struct error *db_pool_from_env(struct arena *arena, const char *name,
                                     const char *url_variable, struct db_pool **out)
{
    struct db_settings settings = {.name = name, .url_name = url_variable};
    int seconds;

    TRY(env_required(arena, url_variable, &settings.url));
    TRY(env_int(arena, "DATABASE_POOL_SIZE", 8, 1000, &settings.connections));
    TRY(env_int(arena, "DATABASE_SECONDS", 5, 3600, &seconds));
    TRY(env_bool(arena, "DATABASE_PREPARE", true, &settings.prepare));
    settings.timeout_ms = seconds * 1000;
    return db_pool_new(arena, settings, out);
}

static const struct error *borrow(struct db *db, struct db_connection **out)
{
    struct db_pool *pool = db->pool;
    const struct error *error;
    void *idle;

    if (!pool_take(pool->connections, clock_ms() + pool->settings.timeout_ms, &idle)) {
        if (pool->settings.name)
            metric_add(&wait_timeouts, LIST(pool->settings.name), 1);
        return error_because(db->arena, &error_unavailable, "database: all %d connections are busy",
                             pool->settings.connections);
    }
    if (idle && db_connection_is_reusable(idle)) {
        *out = idle;
        return NULL;
    }
    if (idle)
        db_connection_close(idle);
    error = db_connection_open(db->arena, &pool->settings, out);
    if (error)
        pool_give(pool->connections, NULL);
    return error;
}

/* After a failure, an unsound connection is closed at once, so that the server lets its locks go.
 */
static void give_back(struct db *db, struct db_connection *connection, bool failed)
{
    /* A server that has vanished hangs up on none of them, and each would cost a timeout. */
    if (failed && db_connection_is_broken(connection))
        pool_drop_idle(db->pool->connections);
    if (failed && !db_connection_is_reusable(connection)) {
        db_connection_close(connection);
        connection = NULL;
    }
    pool_give(db->pool->connections, connection);
}

static void result_release(void *result)
{
    PQclear(result);
}

static const struct error *run(struct db *db, struct db_statement statement, const PGresult **rows)
{
    struct db_connection *connection = db->transaction;
    const struct error *error;
    PGresult *result;

    TRY(error_if_arena_failed(db->arena));
    if (!connection)
        TRY(borrow(db, &connection));
    error = db_connection_run(connection, db, &statement, &result);
    if (!db->transaction)
        give_back(db, connection, error != NULL);
    if (error || !rows) {
        PQclear(result);
        return error;
    }
    *rows = arena_own(db->arena, result, result_release);
    return *rows ? NULL : &error_no_memory;
}

const struct error *db_query(struct db *db, const char *sql, struct sql_args args,
                             const PGresult **rows)
{
    return run(db, (struct db_statement){.sql = sql, .args = args}, rows);
}

const struct error *db_query_row(struct db *db, const char *sql, struct sql_args args,
                                 const struct error *if_none, const PGresult **rows)
{
    const PGresult *result;

    TRY(db_query(db, sql, args, &result));
    if (rows)
        *rows = result;
    return text_equal(PQcmdTuples((PGresult *)result), "0") ? if_none : NULL;
}

const struct error *db_each_row(struct db *db, const char *sql, struct sql_args args,
                                db_visitor *visit, void *context)
{
    return run(db,
               (struct db_statement){.sql = sql, .args = args, .visit = visit, .context = context},
               NULL);
}

const struct error *db_script(struct db *db, const char *sql)
{
    return run(db, (struct db_statement){.sql = sql, .is_script = true}, NULL);
}

const struct error *db_begin(struct db *db)
{
    const struct error *error;

    if (db->transaction)
        return error_because(db->arena, &error_unavailable, "database: already in a transaction");
    TRY(borrow(db, &db->transaction));
    error = db_script(db, "BEGIN");
    return error ? db_finish(db, error) : NULL;
}

const struct error *db_finish(struct db *db, const struct error *outcome)
{
    /* COMMIT would report success for a transaction in which a failure went unheeded. */
    if (!outcome && !db_connection_in_sound_transaction(db->transaction))
        outcome = error_because(db->arena, &error_unavailable, "database: the transaction failed");
    if (!outcome)
        outcome = db_script(db, "COMMIT");
    else if (db_script(db, "ROLLBACK")) {
        /* give_back closes the connection, which rolls back too. */
    }
    give_back(db, db->transaction, outcome != NULL);
    db->transaction = NULL;
    for (const struct db_sequel *sequel = db->sequels; sequel && !outcome; sequel = sequel->next)
        sequel->run(sequel->context);
    db->sequels = NULL;
    return outcome;
}

const struct error *db_after_commit(struct db *db, void (*sequel)(const void *context),
                                    const void *context)
{
    struct db_sequel **last = &db->sequels;

    if (!db->transaction) {
        sequel(context);
        return NULL;
    }
    while (*last)
        last = &(*last)->next;
    *last = ARENA_NEW(db->arena, struct db_sequel);
    if (!*last)
        return &error_no_memory;
    **last = (struct db_sequel){.run = sequel, .context = context};
    return NULL;
}

size_t rows_count(const PGresult *rows)
{
    return (size_t)PQntuples(rows);
}

const char *row_text(const PGresult *rows, size_t row, const char *column)
{
    int field = 0;

    /* PQfnumber would allocate. */
    while (field < PQnfields(rows) && !text_equal(PQfname(rows, field), column))
        field++;
    return PQgetisnull(rows, (int)row, field) ? NULL : PQgetvalue(rows, (int)row, field);
}

int64_t row_int(const PGresult *rows, size_t row, const char *column)
{
    const char *text = row_text(rows, row, column);
    bool negative = text_starts_with(text, "-");
    int64_t magnitude;

    if (!str_to_int(str_of(negative ? text + 1 : text), INT64_MAX, &magnitude))
        return 0;
    return negative ? -magnitude : magnitude;
}

bool row_bool(const PGresult *rows, size_t row, const char *column)
{
    return text_equal(row_text(rows, row, column), "t");
}

cJSON *row_as_json(struct arena *arena, const PGresult *rows, size_t row)
{
    cJSON *object = json_new_object(arena);

    for (int field = 0; field < PQnfields(rows); field++)
        json_add(arena, object,
                 J_TEXT(PQfname(rows, field), row_text(rows, row, PQfname(rows, field))));
    return object;
}

bool db_is_uuid(const char *text)
{
    static const size_t groups[] = {8, 4, 4, 4, 12};

    for (size_t i = 0; text && i < COUNT_OF(groups); text += groups[i++] + 1) {
        bool is_last = i + 1 == COUNT_OF(groups);

        if (strspn(text, "0123456789abcdefABCDEF") != groups[i] ||
            text[groups[i]] != (is_last ? '\0' : '-'))
            return false;
    }
    return text != NULL;
}
