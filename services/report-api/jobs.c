#include "services/report-api/jobs.h"

#include <inttypes.h>

#include "services/report-api/quota.h"
#include "services/report-api/workspaces.h"

#define JOB_COLUMNS                                                                       \
    "id, workspace_id, topic, report_type, date_from, date_to, status, progress, result," \
    " failure, failure_code"
#define UNEXPIRED "(expires_at IS NULL OR expires_at > now())"

static const struct error error_no_report = ERROR_KIND(
    404, "REPORT_NOT_FOUND", "The user has no report with this report_id. It may have expired.");
static const struct error error_key_reused = ERROR_KIND(
    422, "IDEMPOTENCY_KEY_REUSED", "This Idempotency-Key was first sent with another request.");
static const struct error error_capacity =
    ERROR_KIND(429, "CAPACITY_REACHED", "The workspace has too many unfinished reports.");
/* Never shown: it rolls back the count of an order that turns out to be a repeat. */
static const struct error is_a_repeat = ERROR_KIND(500, "repeat", "This order is a repeat.");

bool job_is_pending(const struct job *job)
{
    return list_contains(LIST("queued", "running"), job->status);
}

static struct job job_from(const PGresult *rows)
{
    return (struct job){
        .id = row_text(rows, 0, "id"),
        .workspace_id = row_text(rows, 0, "workspace_id"),
        .topic = row_text(rows, 0, "topic"),
        .report_type = row_text(rows, 0, "report_type"),
        .date_from = row_text(rows, 0, "date_from"),
        .date_to = row_text(rows, 0, "date_to"),
        .status = row_text(rows, 0, "status"),
        .progress = row_int(rows, 0, "progress"),
        .result = row_text(rows, 0, "result"),
        .failure = row_text(rows, 0, "failure"),
        .failure_code = row_text(rows, 0, "failure_code"),
    };
}

/* A key is free again once its report has expired. */
static const struct error *check_key_is_free(struct tenant_db *tenant, const struct order *order,
                                             struct job *out)
{
    static const char sql[] =
        "SELECT " JOB_COLUMNS ", (topic, report_type, date_from, date_to)"
        "  IS NOT DISTINCT FROM ($4, $5, $6::date, $7::date) AS is_same"
        " FROM reports.jobs"
        " WHERE workspace_id = $1 AND created_by = $2 AND idempotency_key = $3 AND " UNEXPIRED;
    const PGresult *rows;

    TRY(tenant_query(tenant, sql,
                     SQL_ARGS(tenant->user_id, order->idempotency_key, order->topic,
                              order->report_type, order->date_from, order->date_to),
                     &rows));
    if (!rows_count(rows))
        return NULL;
    *out = job_from(rows);
    return row_bool(rows, 0, "is_same") ? &is_a_repeat : &error_key_reused;
}

static const struct error *insert_within_cap(struct workspace *workspace, const struct order *order,
                                             struct job *out)
{
    /* A workspace's active jobs have different turns, so while those span less than the cap there
     * is no need to count through a backlog. */
    static const char sql[] =
        "INSERT INTO reports.jobs (workspace_id, topic, report_type, date_from, date_to,"
        "  created_by, request_id, trace_id, idempotency_key, counted_in, turn)"
        " SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, reports.month_of(now()),"
        "  greatest(max(turn) + 1, (SELECT last_value FROM reports.current_turn))"
        " FROM reports.jobs WHERE workspace_id = $1 AND expires_at IS NULL"
        " HAVING coalesce(max(turn) - min(turn) + 1, 0) < $10"
        "  OR (SELECT count(*) FROM reports.jobs WHERE workspace_id = $1 AND expires_at IS NULL) < $10"
        " RETURNING " JOB_COLUMNS;
    struct tenant_db *tenant = &workspace->tenant;
    struct arena *arena = tenant->db.arena;
    const PGresult *rows;

    TRY(tenant_query(tenant, sql,
                     SQL_ARGS(order->topic, order->report_type, order->date_from, order->date_to,
                              tenant->user_id, order->request_id, order->trace_id,
                              order->idempotency_key,
                              text_from_int(arena, workspace->max_active_jobs)),
                     &rows));
    if (!rows_count(rows))
        return error_say(
            arena, &error_capacity,
            "The workspace has as many unfinished reports as its plan allows at a time: "
            "%" PRId64 ". Try again when one has finished.",
            workspace->max_active_jobs);
    *out = job_from(rows);
    out->is_new = true;
    return NULL;
}

/* Counting makes a workspace's additions go one at a time, and each later statement sees the
 * earlier additions. That is what keeps the quota and the cap exact, and a key unique. */
static const struct error *add(struct workspace *workspace, const struct order *order,
                               struct job *out)
{
    int64_t total;

    TRY(quota_count(workspace, &total));
    if (order->idempotency_key)
        TRY(check_key_is_free(&workspace->tenant, order, out));
    TRY(workspace_check_plan(workspace, order->report_type));
    TRY(quota_check(workspace, total));
    return insert_within_cap(workspace, order, out);
}

const struct error *jobs_add(struct user_db *user, const struct order *order, struct job *out)
{
    struct workspace workspace;
    const struct error *error;

    TRY(workspace_enter(user, order->workspace_id, &workspace));
    TRY(workspace_check_role(&workspace, ROLE_MEMBER, "start reports"));
    TRY(db_begin(&workspace.tenant.db));
    error = db_finish(&workspace.tenant.db, add(&workspace, order, out));
    return error == &is_a_repeat ? NULL : error;
}

static const struct error *find(struct user_db *user, const char *id, struct workspace *workspace,
                                struct job *out)
{
    static const char sql[] =
        "SELECT " JOB_COLUMNS " FROM reports.jobs WHERE id = $1 AND " UNEXPIRED;
    const struct error *error;
    const PGresult *rows;

    if (!db_is_uuid(id))
        return &error_no_report;
    TRY(db_query_row(&user->db, sql, SQL_ARGS(id), &error_no_report, &rows));
    *out = job_from(rows);
    /* Row-level security has checked membership already; this does not rely on it. */
    error = workspace_enter(user, out->workspace_id, workspace);
    return error_is(error, &error_workspace_denied) ? &error_no_report : error;
}

const struct error *jobs_get(struct user_db *user, const char *id, struct job *out)
{
    struct workspace workspace;

    TRY(find(user, id, &workspace, out));
    /* One that failed or was cancelled has nothing to withhold. */
    if (!out->result && !job_is_pending(out))
        return NULL;
    return workspace_check_plan(&workspace, out->report_type);
}

const struct error *jobs_cancel(struct user_db *user, const char *id, struct job *out)
{
    /* The worker's next renewal, and its outcome, then find the job no longer running. */
    static const char sql[] =
        "UPDATE reports.jobs SET status = 'cancelled',"
        " expires_at = now() + (SELECT retention FROM reports.scoped_workspaces WHERE id = $1)"
        " WHERE workspace_id = $1 AND id = $2 AND status IN ('queued', 'running')"
        " RETURNING " JOB_COLUMNS;
    struct workspace workspace;
    const PGresult *rows;

    TRY(find(user, id, &workspace, out));
    TRY(workspace_check_role(&workspace, ROLE_MEMBER, "cancel reports"));
    TRY(tenant_query(&workspace.tenant, sql, SQL_ARGS(id), &rows));
    if (!rows_count(rows))
        return find(user, id, &workspace, out);
    *out = job_from(rows);
    return NULL;
}
