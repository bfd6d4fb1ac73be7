#include "services/report-api/workspaces.h"

const struct error error_workspace_denied = ERROR_KIND(
    403, "WORKSPACE_DENIED", "The user is not a member of any workspace with this workspace_id.");
const struct error error_no_workspace = ERROR_KIND(404, "NOT_FOUND", "There is no such workspace.");
static const struct error error_role_denied =
    ERROR_KIND(403, "ROLE_DENIED", "The user's role in the workspace does not allow this.");
static const struct error error_not_enrolled =
    ERROR_KIND(403, "USER_NOT_ENROLLED", "The signed-in user has no account in this application.");
static const struct error error_tier_denied =
    ERROR_KIND(403, "TIER_DENIED", "The workspace's plan does not include this type of report.");

static const char *const role_names[] = {
    [ROLE_VIEWER] = "viewer", [ROLE_MEMBER] = "member", [ROLE_ADMIN] = "admin"};

const struct error *user_check_enrolled(struct user_db *user)
{
    static const char sql[] = "SELECT id FROM reports.users WHERE id = $1";

    return db_query_row(&user->db, sql, SQL_ARGS(user->user_id), &error_not_enrolled, NULL);
}

const struct error *workspaces_list(struct user_db *user, const cJSON **out)
{
    static const char sql[] = "SELECT id AS workspace_id, name, plan AS tier, role"
                              " FROM reports.scoped_workspaces ORDER BY id";
    struct arena *arena = user->db.arena;
    cJSON *list = json_new_array(arena);
    const PGresult *rows;

    TRY(db_query(&user->db, sql, SQL_NO_ARGS, &rows));
    for (size_t i = 0; i < rows_count(rows); i++)
        json_add(arena, list, J_VALUE(NULL, row_as_json(arena, rows, i)));
    *out = list;
    return NULL;
}

static enum role role_named(const char *name)
{
    enum role role = ROLE_ADMIN;

    while (role > ROLE_VIEWER && !text_equal(role_names[role], name))
        role--;
    return role;
}

const struct error *workspace_enter(struct user_db *user, const char *id, struct workspace *out)
{
    static const char sql[] =
        "SELECT role, plan, array_to_string(report_types, ' ') AS report_types, max_active_jobs,"
        " monthly_quota FROM reports.scoped_workspaces WHERE id = $1";
    const PGresult *rows;

    TRY(db_query_row(&user->db, sql, SQL_ARGS(id), &error_workspace_denied, &rows));
    *out = (struct workspace){
        .tenant = tenant_db_for(&user->db, user->user_id, id),
        .role = role_named(row_text(rows, 0, "role")),
        .plan = row_text(rows, 0, "plan"),
        .report_types = row_text(rows, 0, "report_types"),
        .max_active_jobs = row_int(rows, 0, "max_active_jobs"),
        .monthly_quota =
            row_text(rows, 0, "monthly_quota") ? row_int(rows, 0, "monthly_quota") : INT64_MAX,
    };
    return NULL;
}

const struct error *workspace_enter_as_administrator(struct directory_db *directory, const char *id,
                                                     struct tenant_db *out)
{
    static const char sql[] = "SELECT FROM reports.workspaces WHERE id = $1";

    TRY(db_query_row(&directory->db, sql, SQL_ARGS(id), &error_no_workspace, NULL));
    *out = tenant_db_for(&directory->db, NULL, id);
    return NULL;
}

const struct error *workspace_check_role(const struct workspace *workspace, enum role needed,
                                         const char *action)
{
    if (workspace->role >= needed)
        return NULL;
    return error_say(
        workspace->tenant.db.arena, &error_role_denied,
        "The user's role in this workspace is %s, which cannot %s. That needs the %s role.",
        role_names[workspace->role], action, role_names[needed]);
}

bool workspace_has_type(const struct workspace *workspace, const char *report_type)
{
    return text_has_word(workspace->report_types, report_type);
}

const struct error *workspace_refuse_plan(const struct workspace *workspace,
                                          const char *report_type)
{
    return error_say(workspace->tenant.db.arena, &error_tier_denied,
                     "The workspace's %s plan does not include %s reports.", workspace->plan,
                     report_type);
}
