#include "services/report-api/admin/people.h"

#include "services/report-api/admin/records.h"
#include "services/report-api/bodies.h"
#include "services/report-api/members.h"
#include "services/report-api/query.h"
#include "services/report-api/replies.h"
#include "services/report-api/workspaces.h"

static const struct error *read_user(struct request *req, const char **out)
{
    TRY(query_path_part(req, "user_id", out));
    request_note(req, LOG_TEXT("user_id", *out));
    return NULL;
}

const struct error *admin_list_members(struct request *req)
{
    static const char sql[] =
        "SELECT user_id AS id, json_build_object('user_id', user_id, 'role', role) AS record"
        " FROM reports.members WHERE workspace_id = $3 AND user_id > $1 ORDER BY user_id LIMIT $2";
    struct tenant_db tenant;
    const char *id;

    TRY(record_id(req, "workspace_id", &id));
    TRY(workspace_enter_as_administrator(req->principal, id, &tenant));
    return records_reply(req, "members", sql, id);
}

const struct error *admin_put_member(struct request *req)
{
    const char *workspace_id;
    const char *user_id;
    const char *role;
    const cJSON *body;

    TRY(record_id(req, "workspace_id", &workspace_id));
    TRY(read_user(req, &user_id));
    TRY(body_read(req, BODY_MEMBER, &body));
    TRY(members_put(req->principal, workspace_id, user_id, json_get_text(body, "role"), &role));
    return reply_json(req, 200, JSON(req->arena, J_TEXT("user_id", user_id), J_TEXT("role", role)));
}

const struct error *admin_delete_member(struct request *req)
{
    const char *workspace_id;
    const char *user_id;

    TRY(record_id(req, "workspace_id", &workspace_id));
    TRY(read_user(req, &user_id));
    TRY(members_remove(
        req->principal, workspace_id, user_id,
        error_say(req->arena, &error_not_found, "There is no such member of such a workspace.")));
    return reply_done(req);
}

const struct error *admin_list_staff(struct request *req)
{
    static const char sql[] = "SELECT id, json_build_object('user_id', id) AS record"
                              " FROM reports.users WHERE is_staff AND id > $1 ORDER BY id LIMIT $2";

    return records_reply(req, "staff", sql, NULL);
}

const struct error *admin_put_staff(struct request *req)
{
    static const char sql[] = "INSERT INTO reports.users VALUES ($1, true)"
                              " ON CONFLICT (id) DO UPDATE SET is_staff = true"
                              " RETURNING json_build_object('user_id', id) AS record";
    const char *user_id;

    TRY(read_user(req, &user_id));
    return record_reply(req, sql, SQL_ARGS(user_id), &error_not_found);
}

const struct error *admin_delete_staff(struct request *req)
{
    static const char sql[] =
        "UPDATE reports.users SET is_staff = false WHERE id = $1 AND is_staff";
    const char *user_id;

    TRY(read_user(req, &user_id));
    TRY(db_query_row(directory_of(req), sql, SQL_ARGS(user_id),
                     error_say(req->arena, &error_not_found, "This user is not staff."), NULL));
    return reply_done(req);
}

const struct error *admin_delete_user(struct request *req)
{
    const char *user_id;

    TRY(read_user(req, &user_id));
    TRY(members_remove_user(req->principal, user_id,
                            error_say(req->arena, &error_not_found, "There is no such user.")));
    return reply_done(req);
}
