#include "services/gateway/account/agents.h"

#include "services/gateway/account/linked.h"
#include "services/gateway/guard/controls.h"
#include "services/gateway/identity/connections.h"
#include "services/gateway/identity/scopes.h"
#include "services/gateway/oauth/clients.h"

#define MAX_LISTED "100"
/* A client chooses how long its URLs are, and the list must fit in one internal reply. */
#define ORIGIN_OF(url) "left(substring(" url " FROM '^[^/]*/*[^/?#]*'), 300)"
#define LIVE_OF_USER " WHERE c.user_id = $1 AND " CONNECTION_IS_LIVE
#define LAST_ACTIVE "greatest(c.used_at, c.created_at)"

const struct error error_unknown_user =
    ERROR_KIND(403, "unknown_user", "Your sign-in is out of date. Go back and reload the page.");

static const cJSON *describe(struct request *req, const char *user_id, const PGresult *rows,
                             size_t row)
{
    const struct config *config = config_of(req);
    struct caller caller = {
        .endpoint = config_endpoint(config, row_text(rows, row, "endpoint")),
        .user_id = user_id,
        .tenant = row_text(rows, row, "tenant"),
        .tenant_kind = row_text(rows, row, "tenant_kind"),
        .client_id = row_text(rows, row, "client_id"),
    };
    bool may_write = scopes_allow_writing(row_text(rows, row, "scopes")) &&
                     !(caller.endpoint && controls_only_read(req, &caller));

    return JSON(req->arena, J_TEXT("id", row_text(rows, row, "id")),
                J_TEXT("client_id", row_text(rows, row, "publisher")),
                J_TEXT("client_name", row_text(rows, row, "client_name")),
                J_TEXT("client_origin", client_origin_name(config, caller.client_id)),
                J_TEXT("redirect_uri", row_text(rows, row, "destination")),
                J_TEXT("endpoint", row_text(rows, row, "endpoint")),
                J_TEXT("tenant", caller.tenant), J_BOOL("may_write", may_write),
                J_BOOL("is_suspended", row_bool(rows, row, "is_suspended")),
                J_INT("created_at_ms", row_int(rows, row, "created_at_ms")),
                J_INT("used_at_ms", row_int(rows, row, "used_at_ms")));
}

const struct error *agents_list(struct request *req, const char *user_id, const cJSON **out)
{
    /* clang-format off */
    static const char sql[] =
        "SELECT c.id, c.client_id, c.client_name, c.endpoint, c.tenant, c.tenant_kind, c.scopes, "
        ORIGIN_OF("c.client_id") " AS publisher, " ORIGIN_OF("c.redirect_uri") " AS destination, "
        SQL_MS("c.created_at") " AS created_at_ms, " SQL_MS("c.used_at") " AS used_at_ms,"
        " EXISTS (SELECT FROM gateway.switches s"
        "  WHERE s.connection_id = c.id OR (s.kind = 'user' AND s.user_id = $1)) AS is_suspended"
        " FROM gateway.connections c" LIVE_OF_USER " ORDER BY " LAST_ACTIVE " DESC, c.id"
        " LIMIT " MAX_LISTED;
    /* clang-format on */
    cJSON *agents = json_new_array(req->arena);
    struct db db = database_for(req);
    const PGresult *rows;

    TRY(db_query(&db, sql, SQL_ARGS(user_id), &rows));
    for (size_t row = 0; row < rows_count(rows); row++)
        json_add(req->arena, agents, J_VALUE(NULL, describe(req, user_id, rows, row)));
    *out = agents;
    return NULL;
}

static bool serves_any(const struct config *config, const cJSON *grant, const PGresult *agents)
{
    for (size_t row = 0; row < rows_count(agents); row++)
        if (linked_serves(grant, config_endpoint(config, row_text(agents, row, "endpoint")),
                          row_text(agents, row, "tenant")))
            return true;
    return false;
}

static const struct error *revoke_unneeded(struct request *req, const char *user_id,
                                           const PGresult *ended, cJSON *outcomes)
{
    static const char sql[] =
        "SELECT DISTINCT c.endpoint, c.tenant FROM gateway.connections c" LIVE_OF_USER;
    cJSON *ids = json_new_array(req->arena);
    struct db db = database_for(req);
    const PGresult *remaining;
    const cJSON *grants;
    const cJSON *grant;

    TRY(linked_list(req, user_id, &grants));
    TRY(db_query(&db, sql, SQL_ARGS(user_id), &remaining));
    cJSON_ArrayForEach(grant, grants)
        if (serves_any(config_of(req), grant, ended) &&
            !serves_any(config_of(req), grant, remaining))
            json_add(req->arena, ids, J_TEXT(NULL, json_get_text(grant, "id")));
    return linked_revoke(req, user_id, json_text_list(req->arena, ids), outcomes);
}

const struct error *agents_disconnect(struct request *req, const char *user_id, const char *id,
                                      const cJSON **out)
{
    static const char sql[] =
        "SELECT c.endpoint, c.tenant FROM gateway.connections c" LIVE_OF_USER " AND c.id = $2";
    cJSON *outcomes = json_new_array(req->arena);
    struct db db = database_for(req);
    const struct error *error;
    const PGresult *agent;

    TRY(db_query(&db, sql, SQL_ARGS(user_id, db_is_uuid(id) ? id : NULL), &agent));
    if (!rows_count(agent)) {
        *out = JSON(req->arena, J_BOOL("found", false));
        return NULL;
    }
    TRY(connection_end(req, id, "revoked_by_user"));
    error = revoke_unneeded(req, user_id, agent, outcomes);
    if (error)
        log_failure(LOG_WARN, "leaving the grants of a disconnected agent", error);
    *out = JSON(req->arena, J_BOOL("found", true), J_VALUE("linked", error ? NULL : outcomes));
    return NULL;
}

static const struct error *end_surplus(struct request *req, const char *user_id,
                                       const char *new_connection_id)
{
    /* The new one and any newer rank first, so that two made at once do not end each other. */
    static const char sql[] =
        "SELECT c.id FROM gateway.connections c" LIVE_OF_USER
        " ORDER BY c.created_at >= (SELECT created_at FROM gateway.connections WHERE id = $2) DESC,"
        " " LAST_ACTIVE " DESC, c.id OFFSET $3 LIMIT 100";
    const char *limit = text_from_int(req->arena, config_of(req)->limits.connections_per_user);
    struct db db = database_for(req);
    const PGresult *rows;

    TRY(db_query(&db, sql, SQL_ARGS(user_id, new_connection_id, limit), &rows));
    for (size_t row = 0; row < rows_count(rows); row++)
        TRY(connection_end(req, row_text(rows, row, "id"), "too_many_connections"));
    return NULL;
}

void agents_make_room(struct request *req, const char *user_id, const char *new_connection_id)
{
    const struct error *error = end_surplus(req, user_id, new_connection_id);

    if (error)
        log_failure(LOG_WARN, "could not apply limits.connections_per_user", error);
}
