#include "services/report-api/members.h"

#include "services/report-api/workspaces.h"

const struct error *members_enroll(struct directory_db *directory, const char *user_id)
{
    static const char sql[] = "INSERT INTO reports.users VALUES ($1) ON CONFLICT DO NOTHING";

    return db_query(&directory->db, sql, SQL_ARGS(user_id), NULL);
}

const struct error *members_put(struct directory_db *directory, const char *workspace_id,
                                const char *user_id, const char *role, const char **role_now)
{
    static const char sql[] =
        "WITH workspace AS (SELECT id FROM reports.workspaces WHERE id = $1),"
        " enrolled AS (INSERT INTO reports.users SELECT $2 FROM workspace ON CONFLICT DO NOTHING)"
        " INSERT INTO reports.members SELECT $2, id, coalesce($3, 'member') FROM workspace"
        " ON CONFLICT (user_id, workspace_id) DO UPDATE SET role = coalesce($3, members.role)"
        " RETURNING role";
    const PGresult *rows;

    TRY(db_query_row(&directory->db, sql, SQL_ARGS(workspace_id, user_id, role),
                     &error_no_workspace, &rows));
    if (role_now)
        *role_now = row_text(rows, 0, "role");
    return NULL;
}

const struct error *members_remove(struct directory_db *directory, const char *workspace_id,
                                   const char *user_id, const struct error *if_none)
{
    static const char sql[] =
        "DELETE FROM reports.members WHERE workspace_id = $1 AND user_id = $2";

    return db_query_row(&directory->db, sql, SQL_ARGS(workspace_id, user_id), if_none, NULL);
}

const struct error *members_remove_user(struct directory_db *directory, const char *user_id,
                                        const struct error *if_none)
{
    static const char sql[] = "DELETE FROM reports.users WHERE id = $1";

    return db_query_row(&directory->db, sql, SQL_ARGS(user_id), if_none, NULL);
}
