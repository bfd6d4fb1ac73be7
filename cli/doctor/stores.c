/* The checks of Postgres and Redis. */
#include <string.h>

#include "cli/doctor/doctor.h"
#include "cli/roles.h"
#include "common/base/asset.h"
#include "common/http/url.h"
#include "common/store/db.h"
#include "common/store/redis.h"

#define MIGRATE "Run `tenantgate migrate`, with this URL and " OWNER_URL_VARIABLE " set."
#define VERSION_DIGITS 4

/* The last of this release's migrations for the role's schema. */
static const struct asset *last_migration(struct arena *arena, const struct role *role,
                                          int64_t *version)
{
    const char *folder = text_format(arena, "services/%s/migrations/", role->schema_service);
    const struct asset *last = NULL;

    for (const struct asset *file = assets; file->path; file++) {
        const char *name = text_starts_with(file->path, folder) ? file->path + strlen(folder) : "";
        int64_t number;

        if (strlen(name) > VERSION_DIGITS &&
            str_to_int((struct str){name, VERSION_DIGITS}, INT32_MAX, &number)) {
            last = file;
            *version = number;
        }
    }
    return last;
}

static void check_schema(struct doctor *d, const struct role *role, struct db db, const char *login)
{
    static const char sql[] = "SELECT checksum FROM migrations WHERE version = $1";
    struct arena *arena = d->arena;
    int64_t version = 0;
    const struct asset *file = last_migration(arena, role, &version);
    const char *schema =
        text_format(arena, "the schema %s at version %d", role->schema, (int)version);
    const PGresult *rows;

    db.scope_name = "search_path";
    db.scope_value = role->schema;
    if (!file || db_query(&db, sql, SQL_ARGS(text_from_int(arena, version)), &rows) ||
        !rows_count(rows))
        report(d, VERDICT_FAILED, role->service,
               text_format(arena, "the role %s does not see %s", login, schema), MIGRATE);
    else if (!text_equal(row_text(rows, 0, "checksum"), sha256_hex(arena, str_of(file->text))))
        report(d, VERDICT_FAILED, role->service,
               text_format(arena, "%s differs from the one that this database applied", file->path),
               "Use the build that migrated this database, or start with an empty database.");
    else
        report(d, VERDICT_OK, role->service,
               text_format(arena, "the role %s sees %s", login, schema), NULL);
}

static void check_login(struct doctor *d, const struct role *role, struct db db, const char *url)
{
    static const char sql[] =
        "SELECT rolname, rolsuper OR rolbypassrls OR rolcreaterole OR rolreplication"
        " OR pg_has_role('pg_read_all_data', 'MEMBER') OR pg_has_role('pg_write_all_data', 'MEMBER')"
        " AS is_privileged FROM pg_roles WHERE rolname = current_user";
    const PGresult *rows;
    const struct error *error = db_query_row(&db, sql, SQL_NO_ARGS, &error_not_found, &rows);

    if (error)
        report_error(d, role->service, error,
                     database_answers(url)
                         ? MIGRATE " That makes the role, and sets its password."
                         : text_format(d->arena, "Start Postgres, or correct the address in %s.",
                                       role->url_variable));
    else if (row_bool(rows, 0, "is_privileged"))
        report(
            d, VERDICT_FAILED, role->service,
            text_format(d->arena, "the role %s could read other services' data",
                        row_text(rows, 0, "rolname")),
            "Give the service its own URL from `tenantgate keys`, and run `tenantgate migrate`.");
    else
        check_schema(d, role, db, row_text(rows, 0, "rolname"));
}

static void check_role(struct doctor *d, const struct role *role)
{
    struct db_settings settings = {
        .url_name = role->url_variable, .connections = 1, .timeout_ms = DOCTOR_CALL_MS};
    struct db db = {.arena = d->arena};
    const struct error *error;
    const char *host;

    if (!doctor_variable(d, role->service, role->url_variable))
        return;
    error = database_url_read(d->arena, role->url_variable, &settings.url);
    if (!error)
        error = db_pool_new(d->arena, settings, &db.pool);
    if (error) {
        report_error(d, role->service, error, "`tenantgate keys` prints a URL for each service.");
        return;
    }
    if (database_url_part(d->arena, role->url_variable, "host", &host))
        host = NULL; /* a local socket */
    if (doctor_may_reach(d, role->service, host))
        check_login(d, role, db, settings.url);
}

void check_database(struct doctor *d)
{
    /* The reporting app is optional. */
    for (const struct role *role = roles; role->service; role++)
        if (!text_equal(role->schema, "reports") || doctor_has_variable(d, role->url_variable))
            check_role(d, role);
}

/* Of a URL that redis_new has accepted. */
static const char *redis_host(struct arena *arena, const char *url)
{
    const char *start = url_after_scheme(url);

    if (start[strcspn(start, "@/")] == '@')
        start = strchr(start, '@') + 1;
    return *start == '[' ? NULL : str_copy(arena, (struct str){start, strcspn(start, ":/")});
}

void check_redis(struct doctor *d)
{
    static const char name[] = "REDIS_URL";
    const struct error *error;
    const redisReply *reply;
    struct redis *redis;
    const char *url;

    if (!doctor_has_variable(d, name)) {
        report(d, VERDICT_UNUSED, name, "it is not set here, and Redis is optional", NULL);
        return;
    }
    url = doctor_variable(d, name, name);
    if (!url)
        return;
    error = redis_new(d->arena, name, url, &redis);
    if (!error && !doctor_may_reach(d, name, redis_host(d->arena, url)))
        return;
    if (!error)
        error = redis_command(redis, d->arena, LIST("PING"), &reply);
    if (error)
        report_error(d, name, error, "Start Redis, correct the URL and its password, or unset it.");
    else
        report(d, VERDICT_OK, name, "Redis answers", NULL);
}
