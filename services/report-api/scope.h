/* The three ways into the database. Each sets its scope for row-level security on every statement.
 */
#pragma once

#include "common/store/db.h"

/* For the few statements that touch all of a workspace's answers. */
#define BULK_TIMEOUT_MS 1800000

/* Reads what one user may read. */
struct user_db {
    struct db db;
    const char *user_id;
};

/* Acts inside one workspace. */
struct tenant_db {
    struct db db;
    const char *user_id; /* NULL for an administrator */
};

/* Manages plans, workspaces and people, and sees no report or answer. */
struct directory_db {
    struct db db;
};

/* `subject` comes from a checked token. */
struct user_db user_db_for(struct db_pool *pool, struct arena *arena, const char *subject);

/* Only for the holder of the admin key, and for a webhook whose signature has been checked. */
struct directory_db directory_db_for(struct db_pool *pool, struct arena *arena);

/* Makes changes to the directory go one at a time, on all replicas, until the transaction ends. */
const struct error *directory_lock(struct directory_db *directory) MUST_CHECK;

/* For workspaces.c alone, which checks access first. It shares the transaction of `from`. */
struct tenant_db tenant_db_for(const struct db *from, const char *user_id,
                               const char *workspace_id);

/* Binds the workspace as $1, so a store function cannot name another. `args` are $2 and up. */
const struct error *tenant_query(struct tenant_db *tenant, const char *sql, struct sql_args args,
                                 const PGresult **rows) MUST_CHECK;

/* The same, but gives `if_none` unless it returns or changes a row. */
const struct error *tenant_query_row(struct tenant_db *tenant, const char *sql,
                                     struct sql_args args, const struct error *if_none,
                                     const PGresult **rows) MUST_CHECK;
