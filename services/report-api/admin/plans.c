#include "services/report-api/admin/plans.h"

#include "services/report-api/admin/records.h"
#include "services/report-api/bodies.h"
#include "services/report-api/replies.h"

#define PLAN_RECORD                                                                             \
    "json_build_object('plan_id', id, 'report_types', report_types,"                            \
    " 'max_active_jobs', max_active_jobs, 'monthly_quota', monthly_quota,"                      \
    " 'retention_days', ceil(extract(epoch FROM retention) / 86400), 'is_default', is_default)" \
    " AS record"

const struct error *admin_list_plans(struct request *req)
{
    return records_reply(
        req, "plans",
        "SELECT id, " PLAN_RECORD " FROM reports.plans WHERE id > $1 ORDER BY id LIMIT $2", NULL);
}

static const struct error *move_default(struct request *req, const char *id, bool to_this)
{
    static const char unset[] =
        "UPDATE reports.plans SET is_default = false WHERE is_default AND id <> $1";
    static const char check[] =
        "SELECT WHERE NOT EXISTS (SELECT FROM reports.plans WHERE is_default AND id = $1)";

    if (to_this)
        return db_query(directory_of(req), unset, SQL_ARGS(id), NULL);
    return db_query_row(directory_of(req), check, SQL_ARGS(id),
                        error_say(req->arena, &error_conflict,
                                  "This is the default plan. Make another one the default first."),
                        NULL);
}

static const struct error *put(struct request *req, const cJSON *body)
{
    static const char create[] =
        "INSERT INTO reports.plans (id, report_types, max_active_jobs, retention)"
        " VALUES ($1, '{basic}', 10, '7 days') ON CONFLICT (id) DO NOTHING";
    /* jsonb_populate_record keeps the columns that the body does not name. */
    static const char change[] =
        "UPDATE reports.plans SET"
        " (report_types, max_active_jobs, monthly_quota, is_default) ="
        "  (SELECT report_types, max_active_jobs, monthly_quota, is_default"
        "   FROM jsonb_populate_record(plans, $2)),"
        " retention = coalesce(make_interval(days => ($2->>'retention_days')::integer), retention)"
        " WHERE id = $1 RETURNING " PLAN_RECORD;
    cJSON *fields = json_new_object(req->arena);
    const cJSON *field;
    int64_t number;
    const char *id;

    TRY(record_id(req, "plan_id", &id));
    if (json_get(body, "is_default"))
        TRY(move_default(req, id, json_get_bool_or(body, "is_default", false)));
    /* 5.0 is an integer in JSON Schema, but not in Postgres. */
    cJSON_ArrayForEach(field, body)
        json_add(req->arena, fields,
                 json_int(field, &number) ? J_INT(field->string, number)
                                          : J_VALUE(field->string, field));
    TRY(db_query(directory_of(req), create, SQL_ARGS(id), NULL));
    return record_reply(req, change, SQL_ARGS(id, json_print(req->arena, fields)),
                        &error_not_found);
}

const struct error *admin_put_plan(struct request *req)
{
    const cJSON *body;

    TRY(body_read(req, BODY_PLAN, &body));
    return records_change(req, put, body);
}

static const struct error *delete_unused(struct request *req, const cJSON *body)
{
    /* A workspace still names a plan that has run out. */
    static const char release[] =
        "UPDATE reports.workspaces SET plan = (SELECT id FROM reports.plans WHERE is_default),"
        " plan_ends_at = NULL WHERE plan = $1 AND plan_ends_at <= now()";
    static const char check[] =
        "SELECT WHERE NOT EXISTS (SELECT FROM reports.workspaces WHERE plan = $1)";
    static const char erase[] = "DELETE FROM reports.plans WHERE id = $1";
    struct db *db = directory_of(req);
    const char *id;

    (void)body;
    TRY(record_id(req, "plan_id", &id));
    TRY(move_default(req, id, false));
    TRY(db_query(db, release, SQL_ARGS(id), NULL));
    TRY(db_query_row(
        db, check, SQL_ARGS(id),
        error_say(req->arena, &error_conflict, "Workspaces are on this plan. Move them first."),
        NULL));
    TRY(db_query_row(db, erase, SQL_ARGS(id),
                     error_say(req->arena, &error_not_found, "There is no such plan."), NULL));
    return reply_done(req);
}

const struct error *admin_delete_plan(struct request *req)
{
    return records_change(req, delete_unused, NULL);
}
