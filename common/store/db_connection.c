#include "common/store/db_connection.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/clock.h"

#define MAX_PREPARED 128

struct db_connection {
    PGconn *pg;
    const struct db_settings *settings;
    const char *prepared[MAX_PREPARED]; /* statement s<N> is prepared[N] */
    size_t prepared_count;
    bool broken;  /* the protocol is out of step: nothing more can be sent */
    bool retired; /* it may finish its transaction, but not be reused */
};

/* What is in progress on a connection. */
struct round_trip {
    struct db_connection *connection;
    struct arena *arena;
    const struct db_statement *statement;
    int timeout_ms;
    int64_t deadline_ms;
    int commands_sent;
    PGresult *last;
    const struct error *error;
};

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

static const struct error *connection_error(struct arena *arena, const PGconn *pg)
{
    struct str message = str_of(PQerrorMessage(pg));
    struct str first_line = str_cut(&message, '\n');

    return error_because(arena, &error_unavailable, "database: %s", str_copy(arena, first_line));
}

const struct error *db_connection_open(struct arena *arena, const struct db_settings *settings,
                                       struct db_connection **out)
{
    /* What comes before dbname is a default that the URL may override. */
    const char *const *keys = LIST("connect_timeout", "fallback_application_name",
                                   "keepalives_idle", "dbname", "client_encoding");
    const char *const *values = LIST(text_from_int(arena, (settings->timeout_ms + 999) / 1000),
                                     program_invocation_short_name, "30", settings->url, "UTF8");
    struct db_connection *connection = calloc(1, sizeof(*connection));
    const struct error *error;

    if (!connection)
        return &error_no_memory;
    connection->settings = settings;
    connection->pg = PQconnectdbParams(keys, values, 1);
    if (PQstatus(connection->pg) == CONNECTION_OK && PQsetnonblocking(connection->pg, 1) == 0) {
        PQsetNoticeProcessor(connection->pg, ignore_notice, NULL);
        *out = connection;
        return NULL;
    }
    error = connection_error(arena, connection->pg);
    db_connection_close(connection);
    return error;
}

void db_connection_close(void *connection)
{
    PQfinish(((struct db_connection *)connection)->pg);
    free(connection);
}

bool db_connection_is_reusable(const struct db_connection *connection)
{
    struct pollfd socket = {.fd = PQsocket(connection->pg), .events = POLLIN};

    return !connection->broken && !connection->retired &&
           PQtransactionStatus(connection->pg) == PQTRANS_IDLE && poll(&socket, 1, 0) == 0;
}

bool db_connection_is_broken(const struct db_connection *connection)
{
    return connection->broken;
}

bool db_connection_in_sound_transaction(const struct db_connection *connection)
{
    return !connection->broken && PQtransactionStatus(connection->pg) == PQTRANS_INTRANS;
}

const struct error *db_scram_verifier(struct db *db, const char *user, const char *password,
                                      const char **out)
{
    char *verifier = PQencryptPasswordConn(db->transaction->pg, password, user, "scram-sha-256");

    *out = arena_own(db->arena, verifier, PQfreemem);
    return *out ? NULL : &error_no_memory;
}

static bool send_command(struct round_trip *trip, const char *sql, struct sql_args args)
{
    struct db_connection *connection = trip->connection;
    size_t slot = 0;
    char name[24];

    while (slot < connection->prepared_count && connection->prepared[slot] != sql)
        slot++;
    trip->commands_sent++;
    if (!connection->settings->prepare || slot == MAX_PREPARED)
        return PQsendQueryParams(connection->pg, sql, args.count, NULL, args.values, NULL, NULL, 0);

    (void)snprintf(name, sizeof(name), "s%zu", slot);
    if (slot == connection->prepared_count) {
        connection->prepared[connection->prepared_count++] = sql;
        trip->commands_sent++;
        if (!PQsendPrepare(connection->pg, name, sql, args.count, NULL))
            return false;
    }
    return PQsendQueryPrepared(connection->pg, name, args.count, args.values, NULL, NULL, 0);
}

/* The scope and the statement share one sync, and so one transaction and one round trip. */
static bool send_statement(struct round_trip *trip, const struct db *db)
{
    static const char set_scope[] = "SELECT set_config($1, $2, true)";
    PGconn *pg = trip->connection->pg;

    if (trip->statement->is_script) {
        trip->commands_sent = 1;
        return PQsendQuery(pg, trip->statement->sql);
    }
    return PQenterPipelineMode(pg) &&
           (!db->scope_name ||
            send_command(trip, set_scope, SQL_ARGS(db->scope_name, db->scope_value))) &&
           send_command(trip, trip->statement->sql, trip->statement->args) && PQpipelineSync(pg);
}

static const struct error *next_result(struct round_trip *trip, PGresult **result)
{
    PGconn *pg = trip->connection->pg;

    while (PQisBusy(pg)) {
        int unsent = PQflush(pg);
        struct pollfd socket = {.fd = PQsocket(pg), .events = unsent ? POLLIN | POLLOUT : POLLIN};
        int64_t left_ms = trip->deadline_ms - clock_ms();

        if (left_ms <= 0)
            return error_because(trip->arena, &error_unavailable, "database: no answer in %d ms",
                                 trip->timeout_ms);
        if (unsent < 0 || (poll(&socket, 1, (int)left_ms) > 0 && !PQconsumeInput(pg)))
            return connection_error(trip->arena, pg);
    }
    *result = PQgetResult(pg);
    return NULL;
}

static const struct error *statement_error(struct round_trip *trip, const PGresult *result)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);

    if (!state)
        return connection_error(trip->arena, trip->connection->pg);
    /* A prepared statement is gone, or a migration changed its columns: it would fail for ever. */
    if (list_contains(LIST("26000", "0A000"), state))
        trip->connection->retired = true;
    /* Messages of class 22 quote the value that was refused. */
    return error_because(trip->arena, &error_unavailable, "database: %s (SQLSTATE %s)",
                         text_starts_with(state, "22")
                             ? "a value was refused"
                             : PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY),
                         state);
}

/* Reads the results of one command. A statement's failure is left in trip->error; what this
 * returns is a failure that leaves results unread. */
static const struct error *receive_command(struct round_trip *trip)
{
    for (;;) {
        PGresult *result = NULL;

        TRY(next_result(trip, &result));
        if (!result)
            return NULL;
        PQclear(trip->last);
        trip->last = result;
        if (trip->statement->visit && PQresultStatus(result) == PGRES_SINGLE_TUPLE) {
            TRY(trip->statement->visit(trip->statement->context, result));
            trip->deadline_ms = clock_ms() + trip->timeout_ms;
        } else if (PQresultStatus(result) == PGRES_FATAL_ERROR && !trip->error) {
            trip->error = statement_error(trip, result);
        }
        if (PQstatus(trip->connection->pg) != CONNECTION_OK)
            return connection_error(trip->arena, trip->connection->pg);
    }
}

static const struct error *receive(struct round_trip *trip)
{
    PGconn *pg = trip->connection->pg;
    PGresult *sync = NULL;

    for (int left = trip->commands_sent; left > 0; left--) {
        if (left == 1 && trip->statement->visit && !trip->error && !PQsetSingleRowMode(pg))
            return error_because(trip->arena, &error_unavailable, "database: cannot stream rows");
        TRY(receive_command(trip));
    }
    if (trip->statement->is_script)
        return NULL;
    TRY(next_result(trip, &sync));
    /* A commit happens at the sync, and so may its failure. */
    if (PQresultStatus(sync) != PGRES_PIPELINE_SYNC && !trip->error)
        trip->error = statement_error(trip, sync);
    PQclear(sync);
    return PQexitPipelineMode(pg) ? NULL : connection_error(trip->arena, pg);
}

const struct error *db_connection_run(struct db_connection *connection, const struct db *db,
                                      const struct db_statement *statement, PGresult **result)
{
    size_t prepared_before = connection->prepared_count;
    int timeout_ms = db->timeout_ms ? db->timeout_ms : connection->settings->timeout_ms;
    struct round_trip trip = {
        .connection = connection,
        .arena = db->arena,
        .statement = statement,
        .timeout_ms = timeout_ms,
        .deadline_ms = clock_ms() + timeout_ms,
    };
    const struct error *breakage;

    *result = NULL;
    if (connection->broken)
        return error_because(db->arena, &error_unavailable, "database: the connection was lost");
    breakage =
        send_statement(&trip, db) ? receive(&trip) : connection_error(db->arena, connection->pg);
    connection->broken = breakage != NULL;
    if (!breakage && !trip.error) {
        *result = trip.last;
        return NULL;
    }
    /* We cannot tell which of the new statements the server prepared. */
    connection->retired = connection->retired || connection->prepared_count != prepared_before;
    PQclear(trip.last);
    return trip.error ? trip.error : breakage;
}
