#include <signal.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/metrics/metrics.h"
#include "tests/unit/support/stores.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/support/wire.h"

static const struct way {
    const char *url_variable;
    bool prepare;
} ways[] = {
    {"UNIT_DATABASE_URL", true},
    {"UNIT_DATABASE_URL", false},
    {"UNIT_POOLER_URL", false},
};

static struct db open_by(struct arena *arena, const struct way *way)
{
    struct db_settings settings = db_settings_for_test();

    settings.url = unit_setting(way->url_variable);
    settings.prepare = way->prepare;
    return db_open_with(arena, settings);
}

/* With an empty table `notes`. */
static struct db open_fresh(struct arena *arena, const struct way *way)
{
    struct db db = open_by(arena, way);

    ASSERT_OK(db_script(&db, "DROP TABLE IF EXISTS notes; CREATE TABLE notes ("
                             " id integer UNIQUE DEFERRABLE INITIALLY DEFERRED, tenant text)"));
    return db;
}

static const struct error *add_note(struct db *db, const char *id)
{
    return db_query(db, "INSERT INTO notes (id) VALUES ($1)", SQL_ARGS(id), NULL);
}

static const char *count_notes(struct db *db)
{
    return db_value(db, "SELECT count(*) FROM notes");
}

static const char *backend_pid(struct db *db)
{
    return db_value(db, "SELECT pg_backend_pid()");
}

static struct db scoped_to(struct db db, const char *tenant)
{
    db.scope_name = "app.tenant";
    db.scope_value = tenant;
    return db;
}

TEST_EACH(values_come_back_as_they_went, ways)
{
    static const char sql[] = "SELECT $1::text AS words, $2::bigint AS number, $3::boolean AS flag,"
                              " $4::text AS nothing, $5::text AS large";
    struct db db = open_by(arena, row);
    const char *large = repeated("0123456789abcdef", MIB / 2); /* more than a socket holds */
    const PGresult *rows;

    ASSERT_OK(
        db_query(&db, sql, SQL_ARGS("'; -- é😀", "-9007199254740993", "true", NULL, large), &rows));
    ASSERT_INT(rows_count(rows), 1);
    ASSERT_TEXT(row_text(rows, 0, "words"), "'; -- é😀");
    ASSERT_INT(row_int(rows, 0, "number"), -9007199254740993);
    ASSERT(row_bool(rows, 0, "flag") && !row_bool(rows, 0, "nothing"));
    ASSERT_TEXT(row_text(rows, 0, "nothing"), NULL);
    ASSERT_INT(row_int(rows, 0, "nothing"), 0);
    ASSERT_TEXT(row_text(rows, 0, "large"), large);
}

TEST_EACH(statements_are_prepared_once_or_not_at_all, ways)
{
    static const char count[] = "SELECT count(*) FROM pg_prepared_statements";
    struct db db = open_by(arena, row);

    for (int i = 0; i < 3; i++)
        ASSERT_TEXT(db_value(&db, count), row->prepare ? "1" : "0");
}

TEST(more_statements_than_can_be_prepared_still_run)
{
    struct db db = db_open(arena);

    for (int i = 0; i < 200; i++)
        ASSERT_TEXT(db_value(&db, text_format(arena, "SELECT %d", i)), text_from_int(arena, i));
}

TEST_EACH(a_scope_limits_its_own_statement_and_no_other, ways)
{
    static const char visible[] = "SELECT string_agg(tenant, ',') FROM notes";
    struct db db = open_fresh(arena, row);
    struct db other_client = open_by(arena, row);
    struct db red = scoped_to(db, "red");
    struct db blue = scoped_to(other_client, "blue");

    ASSERT_OK(db_script(&db, "INSERT INTO notes VALUES (1, 'red'), (2, 'blue'), (3, '');"
                             "ALTER TABLE notes ENABLE ROW LEVEL SECURITY,"
                             " FORCE ROW LEVEL SECURITY;"
                             "CREATE POLICY own ON notes"
                             " USING (tenant = nullif(current_setting('app.tenant', true), ''))"));
    for (int i = 0; i < 20; i++) {
        ASSERT_TEXT(db_value(&red, visible), "red");
        ASSERT_TEXT(db_value(&db, visible), NULL);
        ASSERT_TEXT(db_value(&other_client, visible), NULL);
        ASSERT_TEXT(db_value(&blue, visible), "blue");
    }
    ASSERT_ERROR(add_note(&red, "4"), error_unavailable, "row-level security");
    ASSERT_TEXT(db_value(&db, visible), NULL);
    ASSERT_OK(db_begin(&red));
    ASSERT_TEXT(db_value(&red, visible), "red");
    ASSERT_OK(db_finish(&red, NULL));
    ASSERT_TEXT(db_value(&db, visible), NULL);
}

/* Each transaction takes the next local id, so the gap counts those in between. */
TEST(a_scope_and_its_statement_are_one_transaction)
{
    static const char sql[] = "SELECT split_part(virtualxid, '/', 2)::integer AS id FROM pg_locks"
                              " WHERE pid = pg_backend_pid() AND locktype = 'virtualxid'";
    struct db red = scoped_to(db_open(arena), "red");
    const PGresult *first;
    const PGresult *second;

    ASSERT_OK(db_query(&red, sql, SQL_NO_ARGS, &first));
    ASSERT_OK(db_query(&red, sql, SQL_NO_ARGS, &second));
    ASSERT_INT(row_int(second, 0, "id") - row_int(first, 0, "id"), 1);
}

TEST_EACH(a_statement_that_touches_no_row_can_be_an_error, ways)
{
    static const char erase[] = "DELETE FROM notes";
    struct db db = open_fresh(arena, row);

    ASSERT_OK(add_note(&db, "1"));
    ASSERT_OK(db_query_row(&db, erase, SQL_NO_ARGS, &error_not_found, NULL));
    ASSERT_ERROR(db_query_row(&db, erase, SQL_NO_ARGS, &error_not_found, NULL), error_not_found,
                 "");
    ASSERT_ERROR(db_query_row(&db, "TABLE notes", SQL_NO_ARGS, &error_not_found, NULL),
                 error_not_found, "");
}

TEST_EACH(a_failure_quotes_no_value_and_the_next_statement_works, ways)
{
    struct db db = open_fresh(arena, row);
    const struct error *error = add_note(&db, "SECRET");

    ASSERT_ERROR(error, error_unavailable, "SQLSTATE 22P02");
    ASSERT_LACKS(unit_said(error), "SECRET");
    ASSERT_OK(add_note(&db, "1"));
    ASSERT_ERROR(add_note(&db, "1"), error_unavailable, "SQLSTATE 23505"); /* found at the commit */
    ASSERT_ERROR(db_script(&db, "SELECT 1; NONSENSE"), error_unavailable, "syntax error");
    ASSERT_TEXT(count_notes(&db), "1");
}

TEST(a_statement_that_could_not_be_prepared_is_tried_afresh)
{
    static const char sql[] = "SELECT count(*) FROM made_later";
    struct db db = db_open(arena);

    ASSERT_ERROR(db_query(&db, sql, SQL_NO_ARGS, NULL), error_unavailable, "does not exist");
    ASSERT_OK(db_script(&db, "CREATE TABLE made_later ()"));
    ASSERT_TEXT(db_value(&db, sql), "0");
}

TEST(a_prepared_statement_that_a_migration_outdated_is_replaced)
{
    static const char sql[] = "SELECT * FROM notes";
    struct db db = open_fresh(arena, &ways[0]);

    ASSERT_OK(db_query(&db, sql, SQL_NO_ARGS, NULL));
    ASSERT_OK(db_script(&db, "ALTER TABLE notes ADD COLUMN added text"));
    ASSERT_ERROR(db_query(&db, sql, SQL_NO_ARGS, NULL), error_unavailable, "SQLSTATE 0A000");
    ASSERT_OK(db_query(&db, sql, SQL_NO_ARGS, NULL));
}

TEST_EACH(a_transaction_commits_only_if_all_went_well, ways)
{
    struct db db = open_fresh(arena, row);

    ASSERT_OK(db_begin(&db));
    ASSERT_OK(db_finish(&db, add_note(&db, "1")));

    ASSERT_OK(db_begin(&db));
    ASSERT_OK(add_note(&db, "2"));
    ASSERT_ERROR(db_finish(&db, &error_not_found), error_not_found, "");

    ASSERT_OK(db_begin(&db));
    ASSERT_OK(add_note(&db, "3"));
    ASSERT_ERROR(add_note(&db, "unheeded"), error_unavailable, "");
    ASSERT_ERROR(db_finish(&db, NULL), error_unavailable, "the transaction failed");

    ASSERT_OK(db_begin(&db));
    ASSERT_OK(add_note(&db, "1"));
    ASSERT_ERROR(db_finish(&db, NULL), error_unavailable, "SQLSTATE 23505");
    ASSERT_TEXT(count_notes(&db), "1");
}

TEST(transactions_do_not_nest)
{
    struct db_settings settings = db_settings_for_test();
    struct db db;

    settings.connections = 2;
    db = db_open_with(arena, settings);
    ASSERT_OK(db_begin(&db));
    ASSERT_ERROR(db_begin(&db), error_unavailable, "already");
    ASSERT_OK(db_finish(&db, NULL));
}

static void say(const void *words)
{
    LOG(LOG_INFO, words);
}

TEST(a_sequel_follows_only_a_commit)
{
    struct db db = db_open(arena);

    ASSERT_OK(db_begin(&db));
    ASSERT_OK(db_after_commit(&db, say, "undone"));
    ASSERT_ERROR(db_finish(&db, &error_invalid), error_invalid, "");
    ASSERT_OK(db_begin(&db));
    ASSERT_OK(db_after_commit(&db, say, "committed"));
    ASSERT_LACKS(unit_log(), "committed");
    ASSERT_OK(db_finish(&db, NULL));
    ASSERT_HAS(unit_log(), "committed");
    ASSERT_LACKS(unit_log(), "undone");
}

TEST(a_failed_arena_writes_and_commits_nothing)
{
    struct db db = open_fresh(arena, &ways[0]);
    struct db doomed = {.pool = db.pool, .arena = unit_arena(MIB)};

    ASSERT_OK(db_begin(&doomed));
    ASSERT_OK(add_note(&doomed, "1"));
    arena_fail(doomed.arena);
    ASSERT_ERROR(db_finish(&doomed, NULL), error_no_memory, "");
    ASSERT_ERROR(add_note(&doomed, "2"), error_no_memory, "");
    ASSERT_ERROR(db_begin(&doomed), error_no_memory, "");
    ASSERT_TEXT(count_notes(&db), "0");
}

struct tally {
    int64_t rows;
    int64_t stop_at;
};

static const struct error *count_row(void *context, const PGresult *row)
{
    struct tally *tally = context;

    ASSERT_INT(rows_count(row), 1);
    ASSERT_INT(row_int(row, 0, "n"), ++tally->rows);
    return tally->rows == tally->stop_at ? &error_too_large : NULL;
}

TEST_EACH(rows_stream_without_taking_memory, ways)
{
    static const char sql[] = "SELECT generate_series(1, $1::integer) AS n";
    struct db plain = {.pool = open_by(arena, row).pool, .arena = unit_arena(4 * KIB)};
    struct db scoped = scoped_to(plain, "red");
    struct tally tally;

    /* Twice each, since the first time prepares. */
    for (int i = 0; i < 4; i++) {
        tally = (struct tally){0};
        ASSERT_OK(db_each_row(i < 2 ? &scoped : &plain, sql, SQL_ARGS("2000"), count_row, &tally));
        ASSERT_INT(tally.rows, 2000);
    }
    tally = (struct tally){.stop_at = 5};
    ASSERT_ERROR(db_each_row(&plain, sql, SQL_ARGS("2000"), count_row, &tally), error_too_large,
                 "");
    ASSERT_INT(tally.rows, 5);
    ASSERT_ERROR(db_each_row(&scoped, "NONSENSE", SQL_NO_ARGS, count_row, &tally),
                 error_unavailable, "syntax error");
    ASSERT_TEXT(db_value(&plain, "SELECT 7"), "7");
}

/* Connected already, so that the short timeout has to cover only quick statements. */
static struct db open_impatient(struct arena *arena)
{
    struct db_settings settings = db_settings_for_test();
    struct db db;

    settings.timeout_ms = 400;
    db = db_open_with(arena, settings);
    AWAIT(!db_script(&db, "SELECT"));
    return db;
}

TEST(the_pool_is_bounded_and_reuses_its_connections)
{
    struct db holder = open_impatient(arena);
    struct db waiter = holder;
    const char *pid = backend_pid(&holder);

    ASSERT_OK(db_begin(&holder));
    ASSERT_ERROR(db_script(&waiter, "SELECT"), error_unavailable, "all 1 connections are busy");
    ASSERT_OK(db_finish(&holder, NULL));
    ASSERT_TEXT(backend_pid(&waiter), pid);
}

TEST(a_full_pool_shows_in_the_metrics)
{
    struct db_settings settings = db_settings_for_test();
    struct buf text = buf_new(arena);
    struct db holder;
    struct db waiter;

    settings.name = "small";
    settings.timeout_ms = 500;
    holder = waiter = db_open_with(arena, settings);
    AWAIT(!db_begin(&holder));
    ASSERT_ERROR(db_script(&waiter, "SELECT"), error_unavailable, "connections are busy");
    metrics_print(&text);
    ASSERT_HAS(buf_text(&text), quoted("_connections_max{pool='small'} 1\n"));
    ASSERT_HAS(buf_text(&text), quoted("_connections_in_use{pool='small'} 1\n"));
    ASSERT_HAS(buf_text(&text), quoted("_wait_timeouts_total{pool='small'} 1\n"));
    ASSERT_ERROR(db_finish(&holder, &error_invalid), error_invalid, "");
}

TEST(a_frozen_server_costs_a_timeout_and_its_connection)
{
    struct db db = open_impatient(arena);
    const char *frozen = backend_pid(&db);
    const struct error *error;
    int64_t pid;

    ASSERT(str_to_int(str_of(frozen), INT32_MAX, &pid) && kill((pid_t)pid, SIGSTOP) == 0);
    error = db_query(&db, "SELECT 1", SQL_NO_ARGS, NULL);
    ASSERT(kill((pid_t)pid, SIGCONT) == 0);
    ASSERT_ERROR(error, error_unavailable, "no answer in 400 ms");
    AWAIT(!db_script(&db, "SELECT"));
    ASSERT(!text_equal(backend_pid(&db), frozen));
}

TEST(a_lost_connection_takes_the_idle_ones_with_it)
{
    struct db_settings settings = db_settings_for_test();
    const char *idle;
    struct db first;
    struct db second;

    settings.connections = 2;
    first = second = db_open_with(arena, settings);
    ASSERT_OK(db_begin(&first));
    idle = backend_pid(&second);
    ASSERT_ERROR(db_script(&second, "SELECT 1 / 0"), error_unavailable, "22012");
    ASSERT_TEXT(backend_pid(&second), idle);
    ASSERT(db_finish(&first, db_script(&first, "SELECT pg_terminate_backend(pg_backend_pid())")));
    ASSERT(!text_equal(backend_pid(&second), idle));
}

TEST(a_server_that_never_greets_costs_a_timeout)
{
    struct db_settings settings = {.connections = 1, .timeout_ms = 100};
    const struct error *error;
    struct db db;
    int port;

    wire_bind(arena, true, &port);
    settings.url = text_format(arena, "postgres://user:SECRET@127.0.0.1:%d/name", port);
    db = db_open_with(arena, settings);
    error = db_script(&db, "SELECT");
    ASSERT_ERROR(error, error_unavailable, "timeout");
    ASSERT_LACKS(unit_said(error), "SECRET");
}

TEST(a_restart_is_survived)
{
    struct db used = open_fresh(arena, &ways[0]);
    struct db idle = db_open(arena);
    struct db interrupted = db_open(arena);
    struct db early;

    ASSERT_OK(add_note(&idle, "1"));
    ASSERT_OK(db_begin(&interrupted));
    ASSERT_OK(add_note(&interrupted, "2"));

    store_stop("postgres");
    early = db_open(arena);
    ASSERT_ERROR(add_note(&used, "3"), error_unavailable, "database: ");
    ASSERT_ERROR(db_begin(&early), error_unavailable, "database: ");
    store_start("postgres");

    ASSERT_ERROR(add_note(&interrupted, "4"), error_unavailable, "database: ");
    ASSERT_ERROR(db_finish(&interrupted, NULL), error_unavailable, "");
    ASSERT_OK(add_note(&idle, "5"));
    ASSERT_TEXT(count_notes(&used), "2");
    ASSERT_TEXT(count_notes(&early), "2");
    ASSERT_TEXT(count_notes(&interrupted), "2");
}

TEST(settings_come_from_the_environment)
{
    struct db db = {.arena = arena};

    setenv("DATABASE_PREPARE", "false", 1);
    ASSERT_OK(db_pool_from_env(arena, "main", "UNIT_DATABASE_URL", &db.pool));
    ASSERT_TEXT(db_value(&db, "SELECT count(*) FROM pg_prepared_statements"), "0");
}

static const struct {
    const char *good, *bad;
} urls[] = {
    {"postgres://user:SECRET@127.0.0.1/name", "mysql://user:SECRET@127.0.0.1/name"},
    {"postgres://user:a%40SECRET@127.0.0.1/name", "postgres://user:a@SECRET@127.0.0.1/name"},
    {"postgresql://user:SECRET%2Fa@127.0.0.1", "postgresql://user:SECRET/a@127.0.0.1"},
    {"postgres:///name?user=a@b&host=/tmp", "postgres://user:SECRET/a?b@127.0.0.1/name"},
    {"host=/tmp password=a@SECRET@b", "host=/tmp password=a SECRET"},
};

TEST_EACH(a_bad_url_is_refused_and_not_echoed, urls)
{
    const struct error *error;
    struct db_pool *pool;

    setenv("SOME_URL", row->good, 1);
    ASSERT_OK(db_pool_from_env(arena, NULL, "SOME_URL", &pool));
    setenv("SOME_URL", row->bad, 1);
    error = db_pool_from_env(arena, NULL, "SOME_URL", &pool);
    ASSERT_ERROR(error, error_setup, "SOME_URL is not a URL like");
    ASSERT_LACKS(unit_said(error), "SECRET");
}

static const struct {
    const char *text;
    bool is_uuid;
} uuids[] = {
    {"01234567-89ab-cdef-ABCD-0123456789ab", true},
    {"01234567-89ab-cdef-abcd-0123456789a", false},
    {"01234567-89ab-cdef-abcd-0123456789abc", false},
    {"01234567-89ab-cdef-abcd-0123456789ab-", false},
    {"0123456g-89ab-cdef-abcd-0123456789ab", false},
    {"01234567", false},
    {"", false},
    {NULL, false},
};

TEST_EACH(a_uuid_has_one_form, uuids)
{
    ASSERT_INT(db_is_uuid(row->text), row->is_uuid);
}
