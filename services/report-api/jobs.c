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

static const struct error *refusal(struct user_db *user, const struct order *order,
                                   const char *outcome)
{
    struct workspace workspace;

    TRY(workspace_enter(user, order->workspace_id, &workspace));
    TRY(workspace_check_role(&workspace, ROLE_MEMBER, "start reports"));
    if (text_equal(outcome, "key_reused"))
        return &error_key_reused;
    if (text_equal(outcome, "plan"))
        return workspace_refuse_plan(&workspace, order->report_type);
    if (text_equal(outcome, "quota"))
        return quota_refusal(&workspace);
    if (text_equal(outcome, "cap"))
        return error_say(
            user->db.arena, &error_capacity,
            "The workspace has as many unfinished reports as its plan allows at a time: "
            "%" PRId64 ". Try again when one has finished.",
            workspace.max_active_jobs);
    return error_because(user->db.arena, &error_unavailable, "access was given during the order");
}

const struct error *jobs_add(struct user_db *user, const struct order *order, struct job *out)
{
    static const char sql[] =
        "SELECT outcome, job_id FROM reports.add_job($1, $2, $3, $4, $5, $6, $7, $8)";
    struct workspace workspace;
    const PGresult *rows;
    const char *outcome;

    TRY(db_query(&user->db, sql,
                 SQL_ARGS(order->workspace_id, order->topic, order->report_type, order->date_from,
                          order->date_to, order->request_id, order->trace_id,
                          order->idempotency_key),
                 &rows));
    outcome = row_text(rows, 0, "outcome");
    if (text_equal(outcome, "repeat"))
        return find(user, row_text(rows, 0, "job_id"), &workspace, out);
    if (!text_equal(outcome, "added"))
        return refusal(user, order, outcome);
    *out = (struct job){.id = row_text(rows, 0, "job_id"),
                        .workspace_id = order->workspace_id,
                        .status = "queued",
                        .is_new = true};
    return NULL;
}

const struct error *jobs_get(struct user_db *user, const char *id, struct job *out)
{
    struct workspace workspace;

    TRY(find(user, id, &workspace, out));
    /* One that failed or was cancelled has nothing to withhold. */
    if ((!out->result && !job_is_pending(out)) || workspace_has_type(&workspace, out->report_type))
        return NULL;
    return workspace_refuse_plan(&workspace, out->report_type);
}

const struct error *jobs_cancel(struct user_db *user, const char *id, struct job *out)
{
    /* The worker's next renewal, and its outcome, then find the job no longer running. */
    static const char sql[] =
        "UPDATE reports.jobs SET status = 'cancelled',"
        " expires_at = now() + (SELECT retention FROM reports.scoped_plan)"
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
