#include "services/gateway/account/agents.h"

#include "services/gateway/identity/connections.h"
#include "services/gateway/oauth/clients.h"

#define LIVE_OF_USER " WHERE c.user_id = $1 AND " CONNECTION_IS_LIVE
#define LAST_ACTIVE "greatest(c.used_at, c.created_at)"

const struct error error_unknown_user =
    ERROR_KIND(403, "unknown_user", "Your sign-in is out of date. Go back and reload the page.");

const char *agents_client_origin(const struct config *config, const char *client_id)
{
    static const char *const origins[] = {
        [CLIENT_LISTED] = "listed",
        [CLIENT_DOCUMENTED] = "documented",
        [CLIENT_REGISTERED] = "registered",
    };

    return origins[client_origin(config, client_id)];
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
