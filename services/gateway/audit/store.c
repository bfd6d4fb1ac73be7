#include "services/gateway/audit/store.h"

#include "common/base/clock.h"
#include "common/service/service.h"
#include "common/store/sweep.h"
#include "services/gateway/audit/record.h"
#include "services/gateway/oauth/clients.h"

#define ERASE_TIMEOUT_MS 120000
#define SWEEP_BATCH_ROWS 2000
#define SECONDS_PER_DAY 86400

/* What is left of an erased user's events: that someone in a tenant did something, and when. */
#define IMPERSONAL \
    "id, time, action, outcome, actor, tenant, issuer, tenant_kind, endpoint, backend, duration_us"
#define PERSONAL                                                                                   \
    "client_id, tool, user_id, connection_id, request_id, trace_id, arguments_digest, arguments, " \
    "detail"
/* A registration is often one person's, and they may use it again. The name of a tool that was not
 * found is whatever the model wrote. */
#define NOTHING_PERSONAL                                                                        \
    "CASE WHEN NOT starts_with(client_id, '" REGISTERED_CLIENT_PREFIX "') THEN client_id END, " \
    "CASE WHEN backend IS NOT NULL OR outcome = 'OK' THEN tool END, "                           \
    "NULL::uuid, NULL::uuid, NULL::text, NULL::text, NULL::text, NULL::text, NULL::text"
/* The record of an erasure keeps the id, which by then leads to nobody, as proof. */
#define IS_ERASABLE "action <> 'admin.user.erase'"
#define ANONYMIZE \
    "UPDATE gateway.audit_events SET (" PERSONAL ") = (" NOTHING_PERSONAL ") WHERE " IS_ERASABLE

const struct error *audit_store_rows(struct db *db, const char *rows)
{
    /* clang-format off */
    static const char sql[] =
        "WITH given AS (SELECT e.*, " IS_ERASABLE " AND EXISTS ("
        "  SELECT FROM gateway.audit_erasures WHERE user_id = e.user_id) AS is_erased"
        " FROM json_populate_recordset(NULL::gateway.audit_events, $1) e)"
        " INSERT INTO gateway.audit_events AS stored (" IMPERSONAL ", " PERSONAL ")"
        " SELECT " IMPERSONAL ", " PERSONAL " FROM given WHERE NOT is_erased"
        " UNION ALL SELECT " IMPERSONAL ", " NOTHING_PERSONAL " FROM given WHERE is_erased"
        " ON CONFLICT (id) DO UPDATE SET outcome = excluded.outcome, xid = excluded.xid,"
        "  duration_us = excluded.duration_us,"
        "  detail = CASE WHEN stored.user_id IS NOT NULL THEN excluded.detail END"
        " WHERE stored.outcome = '" AUDIT_UNKNOWN "'";
    /* clang-format on */

    return db_query(db, sql, SQL_ARGS(rows), NULL);
}

const struct error *audit_store_erase(struct db *db, const char *user_id)
{
    static const char sql[] = "WITH noted AS (INSERT INTO gateway.audit_erasures (user_id)"
                              " VALUES ($1) ON CONFLICT DO NOTHING) " ANONYMIZE " AND user_id = $1";
    struct db patient = *db;

    patient.timeout_ms = ERASE_TIMEOUT_MS;
    return db_query(&patient, sql, SQL_ARGS(user_id), NULL);
}

/* Unlike db_sweep, it goes on until it is done: events may come faster than that would delete. */
static const struct error *delete_before(struct db *db, const char *id)
{
    static const char sql[] =
        "DELETE FROM gateway.audit_events WHERE id = ANY (ARRAY(SELECT id FROM gateway.audit_events"
        " WHERE id < $1 ORDER BY id LIMIT " TEXT_OF(SWEEP_BATCH_ROWS) " FOR UPDATE SKIP LOCKED))";
    int64_t deadline_ms = clock_ms() + SWEEP_INTERVAL_MS;
    const struct error *error = NULL;

    while (!error && !service_is_draining() && clock_ms() < deadline_ms)
        error = db_query_row(db, sql, SQL_ARGS(id), &error_not_found, NULL);
    return error == &error_not_found ? NULL : error;
}

const struct error *audit_store_sweep(struct db *db, int retention_days)
{
    /* For a batch that was being stored while the erasure committed, so that neither saw the other.
     */
    static const char finish_erasures[] =
        ANONYMIZE " AND user_id = ANY (ARRAY(SELECT user_id FROM gateway.audit_erasures))";
    int64_t oldest = clock_unix() - (int64_t)retention_days * SECONDS_PER_DAY;

    TRY(db_query(db, finish_erasures, SQL_NO_ARGS, NULL));
    TRY(db_sweep(db, LIST(SWEEP_EXPIRED("gateway.audit_erasures"))));
    return oldest > 0 ? delete_before(db, audit_first_id_at(db->arena, oldest * 1000000)) : NULL;
}
