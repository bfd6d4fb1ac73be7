#include "services/report-api/reports.h"

#include "services/report-api/api.h"
#include "services/report-api/csv.h"
#include "services/report-api/jobs.h"
#include "services/report-api/query.h"
#include "services/report-api/replies.h"
#include "services/report-api/waiting.h"
#include "services/report-api/wakeup.h"
#include "services/report-api/workspaces.h"

static const struct error error_not_completed =
    ERROR_KIND(409, "REPORT_NOT_COMPLETED", "The report has no result.");

static cJSON *status_of(struct arena *arena, const struct job *job)
{
    cJSON *body = JSON(arena, J_TEXT("report_id", job->id), J_TEXT("status", job->status));

    if (job_is_pending(job))
        json_add(arena, body, J_INT("poll_after_seconds", POLL_AFTER_SECONDS));
    if (text_equal(job->status, "running"))
        json_add(arena, body, J_INT("progress_percent", job->progress));
    if (job->failure)
        json_add(arena, body,
                 J_VALUE("error", JSON(arena, J_TEXT("code", job->failure_code),
                                       J_TEXT("message", job->failure))));
    return body;
}

static const struct error *report_of(struct arena *arena, const struct job *job, const cJSON **out)
{
    cJSON *body = status_of(arena, job);
    const cJSON *result;
    const cJSON *member;
    const struct error *error = json_parse_object(arena, str_of(job->result), &result);

    if (error)
        return error_wrap(arena, &error_unavailable, error);
    json_add(arena, body, J_TEXT("workspace_id", job->workspace_id));
    json_add(arena, body, J_TEXT("topic", job->topic));
    json_add(arena, body, J_TEXT("report_type", job->report_type));
    json_add(arena, body, J_TEXT("date_from", job->date_from));
    json_add(arena, body, J_TEXT("date_to", job->date_to));
    cJSON_ArrayForEach(member, result)
        json_add(arena, body, J_VALUE(member->string, member));
    *out = body;
    return NULL;
}

/* Access is checked again after a wait, during which the user may have lost it. */
static const struct error *get_after_waiting(struct request *req, struct job *out)
{
    struct user_db *user = req->principal;
    const char *id = request_param(req, "report_id");
    int64_t seconds = 0;
    struct form query;

    TRY(query_read(req, LIST("wait_seconds"), &query));
    TRY(query_int(req->arena, &query, "wait_seconds", 0, MAX_WAIT_SECONDS, &seconds));
    TRY(jobs_get(user, id, out));
    if (seconds && job_is_pending(out) &&
        waiting_for_job(api_of(req)->waiting, user->user_id, out, seconds))
        return jobs_get(user, id, out);
    return NULL;
}

static void note_job(struct request *req, const struct job *job)
{
    request_note(req, LOG_TEXT("workspace_id", job->workspace_id));
    request_note(req, LOG_TEXT("report_id", job->id));
}

const struct error *reports_start(struct request *req)
{
    struct order order;
    struct job job;
    const struct error *error = order_read(req, &order);

    if (!error)
        error = jobs_add(req->principal, &order, &job);
    if (error && error->status < 500)
        TRY(user_check_enrolled(req->principal));
    TRY(error);
    note_job(req, &job);
    if (job.is_new)
        wakeup_send(api_of(req)->wakeup);
    return reply_json(req, 202, status_of(req->arena, &job));
}

const struct error *reports_show_status(struct request *req)
{
    struct job job;

    TRY(get_after_waiting(req, &job));
    return reply_json(req, 200, status_of(req->arena, &job));
}

const struct error *reports_show_result(struct request *req)
{
    const cJSON *report;
    struct job job;

    TRY(get_after_waiting(req, &job));
    if (!job.result)
        return reply_json(req, job_is_pending(&job) ? 202 : 200, status_of(req->arena, &job));
    TRY(report_of(req->arena, &job, &report));
    return reply_json(req, 200, report);
}

/* Anything but the table is an error, so that no script saves a status as its download. */
const struct error *reports_show_csv(struct request *req)
{
    const cJSON *report;
    struct job job;

    TRY(get_after_waiting(req, &job));
    if (!job.result)
        return error_say(req->arena, &error_not_completed,
                         "The report has no result: its status is %s.", job.status);
    TRY(report_of(req->arena, &job, &report));
    reply_header(req, "Content-Disposition",
                 text_format(req->arena, "attachment; filename=\"report-%s.csv\"", job.id));
    return reply_text(req, "text/csv; charset=utf-8", csv_of_report(req->arena, report));
}

const struct error *reports_cancel(struct request *req)
{
    struct job job;

    TRY(jobs_cancel(req->principal, request_param(req, "report_id"), &job));
    note_job(req, &job);
    return reply_json(req, 200, status_of(req->arena, &job));
}
