/* Postgres. A pool opens connections as they are needed, so the database may start late or restart.
 * Every wait has a deadline, and every failure is error_unavailable with the cause for the log. */
#pragma once

#include <libpq-fe.h>

#include "common/base/error.h"
#include "common/base/str.h"
#include "common/json/json.h"

struct db_settings {
    const char *name; /* for metrics; NULL means none */
    const char *url;
    const char *url_name; /* for errors, which never quote the URL */
    int connections;
    int timeout_ms;
    bool prepare; /* use named statements */
};

/* Refuses a URL that libpq cannot read, or whose password it would quote in an error. */
const struct error *db_check_url(struct arena *arena, const char *name, const char *url) MUST_CHECK;

struct db_pool;

const struct error *db_pool_new(struct arena *arena, struct db_settings settings,
                                struct db_pool **out) MUST_CHECK;
/* With the URL in `url_variable`, and the DATABASE_* settings. `name` labels its metrics. */
const struct error *db_pool_from_env(struct arena *arena, const char *name,
                                     const char *url_variable, struct db_pool **out) MUST_CHECK;

/* One request's way to the database. It holds a connection only while a statement or a transaction
 * runs. Results belong to the arena. */
struct db {
    struct db_pool *pool;
    struct arena *arena;
    /* If named, this setting has this value during each statement, for row-level security. */
    const char *scope_name;
    const char *scope_value;
    int timeout_ms; /* for statements that are known to be long; 0 means the pool's */
    struct db_connection *transaction;
    struct db_sequel *sequels;
};

struct sql_args {
    const char *const *values;
    int count;
};

/* Text for $1, $2 and so on; NULL is SQL's null. */
#define SQL_ARGS(...)                                      \
    ((struct sql_args){(const char *const[]){__VA_ARGS__}, \
                       (int)(sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))})
#define SQL_NO_ARGS ((struct sql_args){0})

/* SQL for a time or an interval in whole milliseconds. */
#define SQL_MS(time) "(extract(epoch FROM " time ") * 1000)::bigint"
/* The same for a time in RFC 3339. */
#define SQL_TIME(column) \
    "to_char(" column " AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS.MS\"Z\"')"

/* One statement in one round trip. `sql` must be static: its address names the prepared statement.
 * `rows` may be NULL. */
const struct error *db_query(struct db *db, const char *sql, struct sql_args args,
                             const PGresult **rows) MUST_CHECK;

/* The same, but gives `if_none` unless it returns or changes a row. */
const struct error *db_query_row(struct db *db, const char *sql, struct sql_args args,
                                 const struct error *if_none, const PGresult **rows) MUST_CHECK;

/* Passes each row as row 0 of a result that is freed afterwards, so memory stays flat. The
 * timeout applies between rows. An error from `visit` ends the query, and is returned. */
typedef const struct error *db_visitor(void *context, const PGresult *row);
const struct error *db_each_row(struct db *db, const char *sql, struct sql_args args,
                                db_visitor *visit, void *context) MUST_CHECK;

/* Any number of statements without arguments, for migrations. */
const struct error *db_script(struct db *db, const char *sql) MUST_CHECK;

/*     TRY(db_begin(db));
 *     return db_finish(db, work(db));
 *
 * db_finish commits if the outcome is NULL; otherwise it rolls back and returns the outcome. */
const struct error *db_begin(struct db *db) MUST_CHECK;
const struct error *db_finish(struct db *db, const struct error *outcome) MUST_CHECK;

/* Calls `sequel` once the transaction has committed, or at once if there is none. */
const struct error *db_after_commit(struct db *db, void (*sequel)(const void *context),
                                    const void *context) MUST_CHECK;

/* What CREATE ROLE takes in place of a password. Call it inside a transaction. */
const struct error *db_scram_verifier(struct db *db, const char *user, const char *password,
                                      const char **out) MUST_CHECK;

size_t rows_count(const PGresult *rows);
/* NULL for SQL's null. */
const char *row_text(const PGresult *rows, size_t row, const char *column);
/* 0 and false for SQL's null. */
int64_t row_int(const PGresult *rows, size_t row, const char *column);
bool row_bool(const PGresult *rows, size_t row, const char *column);
/* Each column as a text member; nulls are left out. */
cJSON *row_as_json(struct arena *arena, const PGresult *rows, size_t row);

/* Check text with this before passing it as a uuid, where a malformed one would be an error. */
bool db_is_uuid(const char *text);
