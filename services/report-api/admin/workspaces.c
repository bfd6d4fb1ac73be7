#include "services/report-api/admin/workspaces.h"

#include "services/report-api/admin/records.h"
#include "services/report-api/bodies.h"
#include "services/report-api/clerk/mirror.h"
#include "services/report-api/data/load.h"
#include "services/report-api/replies.h"
#include "services/report-api/workspaces.h"

#define SELECT_WORKSPACES                                                                       \
    "SELECT id, json_build_object('workspace_id', id, 'name', name, 'plan', plan,"              \
    " 'plan_ends_at', to_char(plan_ends_at AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SSZ'),"  \
    " 'clerk_organization_id', clerk_organization_id, 'reports_this_month', reports) AS record" \
    " FROM reports.directory_workspaces"

const struct error *admin_list_workspaces(struct request *req)
{
    return records_reply(req, "workspaces", SELECT_WORKSPACES " WHERE id > $1 ORDER BY id LIMIT $2",
                         NULL);
}

const struct error *admin_show_workspace(struct request *req)
{
    const char *id;

    TRY(record_id(req, "workspace_id", &id));
    return record_reply(req, SELECT_WORKSPACES " WHERE id = $1", SQL_ARGS(id), &error_no_workspace);
}

static const struct error *check_references(struct request *req, const char *id, const cJSON *body)
{
    static const char sql[] =
        "SELECT $2::text IS NULL OR EXISTS (SELECT FROM reports.plans WHERE id = $2) AS has_plan,"
        " (SELECT id FROM reports.workspaces WHERE clerk_organization_id = $3 AND id <> $1) AS holder";
    const PGresult *rows;

    TRY(db_query(
        directory_of(req), sql,
        SQL_ARGS(id, json_get_text(body, "plan"), json_get_text(body, "clerk_organization_id")),
        &rows));
    if (!row_bool(rows, 0, "has_plan"))
        return error_say(req->arena, &error_invalid, "There is no plan %s.",
                         json_get_text(body, "plan"));
    if (row_text(rows, 0, "holder"))
        return error_say(req->arena, &error_conflict,
                         "The workspace %s follows that Clerk organization.",
                         row_text(rows, 0, "holder"));
    return NULL;
}

/* Before the rest of the change, so that a name or a plan that is given overrides Clerk's. */
static const struct error *follow(struct request *req, const char *id, const char *organization_id)
{
    /* Nothing would remove the former organization's members any more. Unlinking keeps them. */
    static const char leave[] =
        "DELETE FROM reports.members USING reports.workspaces workspace, reports.clerk_objects object"
        " WHERE workspace_id = $1 AND workspace.id = $1 AND clerk_organization_id <> $2"
        "  AND (organization_id, kind, object.id) = (clerk_organization_id, 'membership', user_id)"
        "  AND state IS NOT NULL";
    static const char sql[] =
        "UPDATE reports.workspaces SET clerk_organization_id = $2"
        " WHERE id = $1 AND clerk_organization_id IS DISTINCT FROM $2 RETURNING 1";
    const PGresult *changed;

    TRY(db_query(directory_of(req), leave, SQL_ARGS(id, organization_id), NULL));
    TRY(db_query(directory_of(req), sql, SQL_ARGS(id, organization_id), &changed));
    return rows_count(changed) && organization_id ? mirror_catch_up(req->principal, organization_id)
                                                  : NULL;
}

static const struct error *put(struct request *req, const cJSON *body)
{
    static const char create[] = "INSERT INTO reports.workspaces (id, name, plan)"
                                 " SELECT $1, $1, id FROM reports.plans WHERE is_default"
                                 " ON CONFLICT (id) DO NOTHING";
    /* jsonb_populate_record keeps the columns that the body does not name. */
    static const char change[] = "UPDATE reports.workspaces SET (name, plan) ="
                                 " (SELECT name, plan FROM jsonb_populate_record(workspaces, $2)),"
                                 " plan_ends_at = CASE WHEN NOT $2 ? 'plan' THEN plan_ends_at END"
                                 " WHERE id = $1";
    const char *id;

    TRY(record_id(req, "workspace_id", &id));
    TRY(check_references(req, id, body));
    TRY(db_query(directory_of(req), create, SQL_ARGS(id), NULL));
    if (json_get(body, "clerk_organization_id"))
        TRY(follow(req, id, json_get_text(body, "clerk_organization_id")));
    TRY(db_query(directory_of(req), change, SQL_ARGS(id, json_print(req->arena, body)), NULL));
    return admin_show_workspace(req);
}

const struct error *admin_put_workspace(struct request *req)
{
    const cJSON *body;

    TRY(body_read(req, BODY_WORKSPACE, &body));
    return records_change(req, put, body);
}

const struct error *admin_delete_workspace(struct request *req)
{
    static const char sql[] = "DELETE FROM reports.workspaces WHERE id = $1";
    struct db *db = directory_of(req);
    struct tenant_db tenant;
    const char *id;

    TRY(record_id(req, "workspace_id", &id));
    db->timeout_ms = BULK_TIMEOUT_MS;
    TRY(workspace_enter_as_administrator(req->principal, id, &tenant));
    TRY(load_discard_all(&tenant));
    TRY(db_query_row(db, sql, SQL_ARGS(id), &error_no_workspace, NULL));
    return reply_done(req);
}
