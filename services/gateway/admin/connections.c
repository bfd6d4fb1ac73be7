#include "services/gateway/admin/connections.h"

#include "services/gateway/admin/names.h"
#include "services/gateway/admin/records.h"
#include "services/gateway/identity/connections.h"
#include "services/gateway/identity/revocations.h"

/* clang-format off */
#define CONNECTION_RECORD                                                                        \
    "json_build_object('id', c.id, 'user_id', c.user_id, 'subject', u.subject, 'email', u.email," \
    " 'tenant', nullif(c.tenant, ''), 'endpoint', c.endpoint, 'client_id', c.client_id,"         \
    " 'client_name', c.client_name, 'redirect_uri', c.redirect_uri, 'scopes', c.scopes,"         \
    " 'is_suspended', EXISTS (SELECT FROM gateway.switches WHERE connection_id = c.id),"         \
    " 'created_at', " SQL_TIME("c.created_at") ", 'refreshed_at', " SQL_TIME("c.refreshed_at") ")"
/* clang-format on */

#define BATCH_ROWS 200
#define BATCH_MEMORY (64 * MIB)

#define WITH_USERS "gateway.connections c JOIN gateway.users u ON u.id = c.user_id"
#define OWNERSHIP "c.id, c.user_id, " CONNECTION_TERMS
#define OF_TENANT(id, kind, issuer) \
    "c.tenant <> '' AND c.tenant = " id " AND c.tenant_kind = " kind " AND u.issuer = " issuer
#define TENANT_ARGS(tenant) \
    (tenant).id, (tenant).endpoint->tenant_kind, (tenant).endpoint->source->client.issuer.url

/* Defines `ended`, and announces it to the replicas. A suspension has nothing left to stop. */
#define END_WHERE(condition)                                                                   \
    "WITH ended AS (UPDATE gateway.connections c SET end_reason = 'admin', expires_at = now()" \
    "  FROM gateway.users u WHERE u.id = c.user_id AND " CONNECTION_IS_LIVE " AND " condition  \
    "  RETURNING " OWNERSHIP "),"                                                              \
    " lifted AS (DELETE FROM gateway.switches WHERE connection_id IN (SELECT id FROM ended))," \
    " announced AS (INSERT INTO gateway.revocations (owner) SELECT id FROM ended)"

static struct audit_event event_about(struct action *action, const PGresult *rows, size_t row)
{
    return (struct audit_event){
        .action = "admin.connection.revoke",
        .connection_id = row_text(rows, row, "id"),
        .user_id = row_text(rows, row, "user_id"),
        .tenant = row_text(rows, row, "tenant"),
        .client_id = row_text(rows, row, "client_id"),
        .issuer = row_text(rows, row, "issuer"),
        .tenant_kind = row_text(rows, row, "tenant_kind"),
        .endpoint =
            connection_endpoint(config_of(action->req), row_as_json(action->arena, rows, row)),
    };
}

const struct error *connections_describe(struct action *action, const char *id,
                                         struct audit_event *out)
{
    static const char sql[] = "SELECT " OWNERSHIP " FROM " WITH_USERS " WHERE c.id = $1";
    const PGresult *rows;

    TRY(db_query_row(&action->db, sql, SQL_ARGS(db_is_uuid(id) ? id : NULL),
                     action_no_such(action, "connection"), &rows));
    *out = event_about(action, rows, 0);
    return NULL;
}

const struct error *admin_list_tenant_connections(struct request *req)
{
    static const char sql[] =
        SQL_PAGE(CONNECTION_RECORD, "c",
                 WITH_USERS " WHERE " CONNECTION_IS_LIVE " AND " OF_TENANT("$4", "$5", "$6"));
    struct named_tenant tenant;
    struct action action;

    TRY(action_open(req, LIST("endpoint", PAGE_FIELDS), NULL, &action));
    TRY(names_tenant(&action, "tenant", &tenant));
    return records_reply(&action, "connections", sql, SQL_ARGS(TENANT_ARGS(tenant)));
}

const struct error *admin_list_user_connections(struct request *req)
{
    static const char sql[] =
        SQL_PAGE(CONNECTION_RECORD, "c", WITH_USERS " WHERE " CONNECTION_IS_LIVE " AND u.id = $4");
    struct action action;
    const char *user_id;

    TRY(action_open(req, LIST(PAGE_FIELDS), NULL, &action));
    TRY(names_user(&action, "user", &user_id));
    return records_reply(&action, "connections", sql, SQL_ARGS(user_id));
}

static const struct error *revoke_one(struct action *action)
{
    static const char sql[] = END_WHERE("c.id = $1 AND ($2::text IS NULL OR " OF_TENANT(
        "$2", "$3", "$4") ")") " SELECT * FROM ended";
    const char *id = request_param(action->req, "connection");
    const struct error *if_none = action_no_such(action, "live connection");
    /* With no id, the statement ignores the endpoint. */
    struct named_tenant tenant = {.endpoint = config_of(action->req)->endpoints};
    const PGresult *rows;

    if (request_param(action->req, "tenant"))
        TRY(names_tenant(action, "tenant", &tenant));
    TRY(db_query_row(&action->db, sql, SQL_ARGS(db_is_uuid(id) ? id : NULL, TENANT_ARGS(tenant)),
                     if_none, &rows));
    TRY(action_audit(action, event_about(action, rows, 0), NULL));
    return respond_empty(action->req, 204);
}

const struct error *admin_revoke_connection(struct request *req)
{
    struct action action;

    TRY(action_open(req, request_param(req, "tenant") ? LIST("endpoint") : NULL, NULL, &action));
    return action_commit(&action, revoke_one);
}

/* Here and below, a consent that is still under way would become a connection a moment later. */
const struct error *connections_revoke_of_user(struct action *action, const char *user_id,
                                               int64_t *count)
{
    static const char consents[] = "DELETE FROM gateway.authorizations WHERE user_id = $1";
    static const char sql[] = END_WHERE("u.id = $1") " SELECT * FROM ended";
    const PGresult *rows;

    TRY(db_query(&action->db, consents, SQL_ARGS(user_id), NULL));
    TRY(db_query(&action->db, sql, SQL_ARGS(user_id), &rows));
    for (size_t row = 0; row < rows_count(rows); row++)
        TRY(action_audit(action, event_about(action, rows, row), NULL));
    *count = (int64_t)rows_count(rows);
    return NULL;
}

static const struct error *end_batch(struct action *action, struct named_tenant tenant,
                                     size_t *count)
{
    /* clang-format off */
    static const char sql[] =
        END_WHERE("c.id = ANY (ARRAY(SELECT c.id FROM " WITH_USERS " WHERE " CONNECTION_IS_LIVE
                  " AND " OF_TENANT("$1", "$2", "$3") " LIMIT " TEXT_OF(BATCH_ROWS) " FOR UPDATE OF c))")
        " SELECT * FROM ended";
    /* clang-format on */
    const PGresult *rows;

    TRY(db_query(&action->db, sql, SQL_ARGS(TENANT_ARGS(tenant)), &rows));
    *count = rows_count(rows);
    for (size_t row = 0; row < *count; row++)
        TRY(action_audit(action, event_about(action, rows, row), NULL));
    return NULL;
}

/* A tenant may have very many, so each batch has a transaction and memory of its own. */
static const struct error *commit_batch(const struct action *action, struct named_tenant tenant,
                                        size_t *count)
{
    struct action batch = *action;
    const struct error *error;

    batch.arena = batch.db.arena = arena_new(BATCH_MEMORY);
    if (!batch.arena)
        return &error_no_memory;
    error = db_begin(&batch.db);
    if (!error)
        error = db_finish(&batch.db, end_batch(&batch, tenant, count));
    if (error) /* copied, since its words are about to go */
        error = error_because(action->arena, &error_unavailable, "%s",
                              error_describe(action->arena, error));
    arena_free(batch.arena);
    return error;
}

const struct error *admin_revoke_tenant_connections(struct request *req)
{
    static const char consents[] = "DELETE FROM gateway.authorizations c USING gateway.users u"
                                   " WHERE u.id = c.user_id AND " OF_TENANT("$1", "$2", "$3");
    struct named_tenant tenant;
    struct action action;
    size_t count = BATCH_ROWS;
    int64_t total = 0;

    TRY(action_open(req, LIST("endpoint"), NULL, &action));
    TRY(names_tenant(&action, "tenant", &tenant));
    TRY(db_query(&action.db, consents, SQL_ARGS(TENANT_ARGS(tenant)), NULL));
    for (; count == BATCH_ROWS; total += (int64_t)count)
        TRY(commit_batch(&action, tenant, &count));
    revocations_catch_up(gateway_of(req)->revocations, req->arena);
    TRY(action_audit(&action, names_tenant_event(tenant, "admin.tenant.revoke"),
                     JSON(req->arena, J_INT("revoked", total))));
    return respond_json(req, 200, JSON(req->arena, J_INT("revoked", total)));
}
