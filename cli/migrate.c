#include <stdio.h>

#include "cli/commands.h"
#include "cli/roles.h"
#include "common/base/buf.h"
#include "common/base/env.h"
#include "common/store/migrations.h"

#define STATEMENT_TIMEOUT_MS 600000
#define ROLE_NOTE "Tenantgate service: "
#define ROLE_PLACEHOLDER ":\"role\""

struct migration {
    struct db db;
    cJSON *logins; /* the service that has each role name */
    struct buf report;
};

static const struct error *check_owner(struct migration *m)
{
    static const char sql[] =
        "SELECT FROM pg_roles WHERE rolname = current_user AND (rolcreaterole OR rolsuper)";
    const struct error *too_weak = error_say(m->db.arena, &error_setup,
                                             "the role in " OWNER_URL_VARIABLE
                                             " needs CREATEROLE, to make each service's login");

    return db_query_row(&m->db, sql, SQL_NO_ARGS, too_weak, NULL);
}

static const struct error *check_login_is_its_own(struct migration *m, const struct role *role,
                                                  const char *login)
{
    /* The owner, for one, would pass row-level security and read every schema. A role's comment
     * says which service an earlier run gave it to. */
    static const char sql[] =
        "SELECT 1 FROM pg_roles WHERE rolname = $1"
        " AND (rolsuper OR rolbypassrls OR rolcreaterole OR rolreplication"
        " OR pg_has_role(oid, current_user, 'MEMBER')"
        " OR pg_has_role(oid, 'pg_read_all_data', 'MEMBER')"
        " OR pg_has_role(oid, 'pg_write_all_data', 'MEMBER'))"
        " UNION SELECT 1 FROM pg_roles own JOIN pg_roles held ON pg_has_role(own.oid, held.oid, 'MEMBER'),"
        " shobj_description(held.oid, 'pg_authid') note"
        " WHERE own.rolname = $1 AND note LIKE '" ROLE_NOTE "%' AND note <> '" ROLE_NOTE "' || $2";
    struct arena *arena = m->db.arena;
    const PGresult *rows;

    TRY(db_query(&m->db, sql, SQL_ARGS(login, role->service), &rows));
    if (rows_count(rows) || json_get(m->logins, login))
        return error_say(arena, &error_setup,
                         "%s must name an unprivileged role that only %s uses, not \"%s\"; "
                         "`tenantgate keys` makes such URLs",
                         role->url_variable, role->service, login);
    json_add(arena, m->logins, J_TEXT(login, role->service));
    return NULL;
}

/* Postgres does the quoting. The password goes as a SCRAM verifier, so no server log can hold it.
 */
static const struct error *ensure_login(struct migration *m, const char *login,
                                        const char *password, const char **quoted)
{
    static const char sql[] =
        "SELECT quote_ident($1) AS quoted, format('%s ROLE %I LOGIN PASSWORD %L',"
        " CASE WHEN EXISTS (SELECT FROM pg_roles WHERE rolname = $1) THEN 'ALTER' ELSE 'CREATE' END,"
        " $1, $2::text) AS statement";
    const char *verifier;
    const PGresult *rows;

    TRY(db_scram_verifier(&m->db, login, password, &verifier));
    TRY(db_query(&m->db, sql, SQL_ARGS(login, verifier), &rows));
    *quoted = row_text(rows, 0, "quoted");
    return db_script(&m->db, row_text(rows, 0, "statement"));
}

static const struct error *grant_privileges(struct migration *m, const struct role *role,
                                            const char *quoted)
{
    /* The timeout frees the locks of a replica that froze inside a transaction. The check ends a
     * statement whose client has given up and hung up, whatever DATABASE_SECONDS is. */
    static const char common[] =
        "ALTER ROLE :\"role\" SET idle_in_transaction_session_timeout = '5s';"
        "ALTER ROLE :\"role\" SET client_connection_check_interval = '1s';"
        "ALTER ROLE :\"role\" SET DateStyle = ISO;"
        "REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA :schema FROM PUBLIC;"
        "GRANT USAGE ON SCHEMA :schema TO :\"role\";"
        "GRANT SELECT ON migrations TO :\"role\";";
    struct arena *arena = m->db.arena;
    const char *own =
        asset_text(text_format(arena, "services/%s/migrations/privileges.sql", role->service));
    const char *script = text_format(
        arena, "COMMENT ON ROLE " ROLE_PLACEHOLDER " IS '" ROLE_NOTE "%s';%s\n%s", role->service,
        text_replace(arena, common, ":schema", role->schema), own ? own : "");

    return db_script(&m->db, text_replace(arena, script, ROLE_PLACEHOLDER, quoted));
}

static const struct error *set_up(struct migration *m, const struct role *role)
{
    struct arena *arena = m->db.arena;
    const char *folder = text_format(arena, "services/%s/migrations/", role->schema_service);
    const char *password;
    const char *quoted;
    const char *login;
    int applied;

    TRY(database_url_part(arena, role->url_variable, "user", &login));
    TRY(database_url_part(arena, role->url_variable, "password", &password));
    TRY(check_login_is_its_own(m, role, login));
    TRY(migrations_apply(&m->db, role->schema, assets, folder, &applied));
    TRY(ensure_login(m, login, password, &quoted));
    TRY(grant_privileges(m, role, quoted));
    buf_format(&m->report, "%s: role %s, schema %s, %d new migration%s\n", role->service, login,
               role->schema, applied, applied == 1 ? "" : "s");
    return NULL;
}

static const struct error *set_up_all(struct migration *m)
{
    TRY(check_owner(m));
    TRY(migrations_lock(&m->db));
    for (const struct role *role = roles; role->service; role++) {
        const char *url;

        TRY(env_text(m->db.arena, role->url_variable, NULL, &url));
        if (url)
            TRY(set_up(m, role));
        else
            buf_format(&m->report, "%s: skipped, since %s is not set\n", role->service,
                       role->url_variable);
    }
    if (!json_count(m->logins))
        return error_say(m->db.arena, &error_setup,
                         "no service's database URL is set; `tenantgate keys` prints them");
    return NULL;
}

static const struct error *command_migrate(struct arena *arena, const struct options *options)
{
    struct db_settings settings = {
        .url_name = OWNER_URL_VARIABLE, .connections = 1, .timeout_ms = STATEMENT_TIMEOUT_MS};
    struct migration m = {
        .db.arena = arena, .logins = json_new_object(arena), .report = buf_new(arena)};
    const struct error *error;

    (void)options;
    TRY(database_url_read(arena, OWNER_URL_VARIABLE, &settings.url));
    TRY(db_pool_new(arena, settings, &m.db.pool));
    error = db_begin(&m.db);
    if (error && !database_answers(settings.url))
        return error_say(arena, &error_no_answer, "%s", error_describe(arena, error));
    TRY(error);
    TRY(db_finish(&m.db, set_up_all(&m)));
    (void)fputs(buf_text(&m.report), stdout);
    return NULL;
}

const struct command migrate_commands[] = {
    {"migrate", command_migrate, .summary = "create or upgrade the database schemas and roles",
     .details =
         "Connects as the owner in TENANTGATE_DATABASE_URL, and sets up each service whose database URL\n"
         "is set. It is all or nothing, and safe to repeat or to run twice at once.\n"},
    {0},
};
