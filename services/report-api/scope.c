#include "services/report-api/scope.h"

struct user_db user_db_for(struct db_pool *pool, struct arena *arena, const char *subject)
{
    return (struct user_db){
        {.pool = pool, .arena = arena, .scope_name = "reports.user_id", .scope_value = subject},
        subject,
    };
}

struct directory_db directory_db_for(struct db_pool *pool, struct arena *arena)
{
    return (struct directory_db){
        {.pool = pool, .arena = arena, .scope_name = "reports.directory", .scope_value = "on"}};
}

const struct error *directory_lock(struct directory_db *directory)
{
    static const char sql[] = "SELECT pg_advisory_xact_lock(hashtext('reports directory'), 0)";

    return db_query(&directory->db, sql, SQL_NO_ARGS, NULL);
}

struct tenant_db tenant_db_for(const struct db *from, const char *user_id, const char *workspace_id)
{
    struct tenant_db tenant = {*from, user_id};

    tenant.db.scope_name = "reports.workspace_id";
    tenant.db.scope_value = workspace_id;
    return tenant;
}

/* If the arena fails, so does the query. */
static struct sql_args after_workspace(const struct tenant_db *tenant, struct sql_args args)
{
    const char **values = ARENA_ARRAY(tenant->db.arena, const char *, (size_t)args.count + 1);

    for (int i = 0; values && i <= args.count; i++)
        values[i] = i ? args.values[i - 1] : tenant->db.scope_value;
    return (struct sql_args){values, args.count + 1};
}

const struct error *tenant_query(struct tenant_db *tenant, const char *sql, struct sql_args args,
                                 const PGresult **rows)
{
    return db_query(&tenant->db, sql, after_workspace(tenant, args), rows);
}

const struct error *tenant_query_row(struct tenant_db *tenant, const char *sql,
                                     struct sql_args args, const struct error *if_none,
                                     const PGresult **rows)
{
    return db_query_row(&tenant->db, sql, after_workspace(tenant, args), if_none, rows);
}
