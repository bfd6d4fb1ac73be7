#include "services/job-worker/queue.h"

#include "common/base/log.h"

#define DELETE_BATCH 1000

#define FENCED_UPDATE(changes)         \
    "UPDATE reports.jobs SET " changes \
    " WHERE workspace_id = $1 AND id = $2 AND attempt = $3 AND status = 'running'"
#define DUE_IN_SECONDS "due_at = now() + make_interval(secs => $4)"
#define EXPIRES_BY_PLAN "expires_at = now() + (SELECT retention FROM reports.scoped_plan)"

const struct error error_claim_lost =
    ERROR_KIND(409, "claim_lost", "This attempt no longer holds the job.");

const struct error *queue_claim(struct db_pool *pool, struct arena *arena, int lease_seconds,
                                struct claim *out)
{
    static const char sql[] = "SELECT workspace_id, id, attempt, request_id, trace_id"
                              " FROM reports.claim_job(make_interval(secs => $1))";
    const PGresult *rows;

    *out = (struct claim){.db = {.pool = pool, .arena = arena}, .lease_seconds = lease_seconds};
    TRY(db_query(&out->db, sql, SQL_ARGS(text_from_int(arena, lease_seconds)), &rows));
    if (!rows_count(rows))
        return NULL;
    out->workspace_id = row_text(rows, 0, "workspace_id");
    out->job_id = row_text(rows, 0, "id");
    out->request_id = row_text(rows, 0, "request_id");
    out->trace_id = row_text(rows, 0, "trace_id");
    out->attempt = row_int(rows, 0, "attempt");
    out->db.scope_name = "reports.workspace_id";
    out->db.scope_value = out->workspace_id;
    return NULL;
}

/* Runs a FENCED_UPDATE, whose own values are $4 and up. */
#define UPDATE(claim, sql, ...)                                                             \
    db_query_row(&(claim)->db, sql,                                                         \
                 SQL_ARGS((claim)->workspace_id, (claim)->job_id,                           \
                          text_from_int((claim)->db.arena, (claim)->attempt), __VA_ARGS__), \
                 &error_claim_lost, NULL)

const struct error *queue_renew(struct claim *claim, int progress_percent)
{
    static const char sql[] = FENCED_UPDATE(DUE_IN_SECONDS ", progress = $5");

    return UPDATE(claim, sql, text_from_int(claim->db.arena, claim->lease_seconds),
                  text_from_int(claim->db.arena, progress_percent));
}

const struct error *queue_complete(struct claim *claim, const char *result)
{
    static const char sql[] = FENCED_UPDATE("status = 'completed', result = $4, " EXPIRES_BY_PLAN);

    return UPDATE(claim, sql, result);
}

const struct error *queue_fail(struct claim *claim, const struct error *reason)
{
    static const char sql[] =
        FENCED_UPDATE("status = 'failed', failure_code = $4, failure = $5, " EXPIRES_BY_PLAN);

    return UPDATE(claim, sql, reason->code, reason->message);
}

const struct error *queue_retry(struct claim *claim, int64_t after_seconds)
{
    static const char sql[] = FENCED_UPDATE("status = 'queued', " DUE_IN_SECONDS);

    return UPDATE(claim, sql, text_from_int(claim->db.arena, after_seconds));
}

const struct error *queue_delete_expired(struct db_pool *pool, struct arena *arena, bool *more)
{
    static const char sql[] = "SELECT reports.delete_expired($1) AS count";
    const PGresult *rows;
    int64_t count;

    TRY(db_query(&(struct db){.pool = pool, .arena = arena}, sql,
                 SQL_ARGS(text_from_int(arena, DELETE_BATCH)), &rows));
    count = row_int(rows, 0, "count");
    if (count)
        LOG(LOG_INFO, "expired rows deleted", LOG_INT("count", count));
    *more = count >= DELETE_BATCH;
    return NULL;
}
