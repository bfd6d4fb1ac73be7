#include "services/gateway/guard/approvals.h"
#include "services/gateway/identity/connections.h"

const struct error *approvals_list_pending(struct request *req, const char *user_id,
                                           const cJSON **out)
{
    static const char sql[] =
        "SELECT a.id, $2 || '/auth/approve?approval=' || a.id AS url, c.client_name, a.tool,"
        " c.tenant, to_char(a.expires_at AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS\"Z\"') AS expires_at"
        " FROM gateway.approvals a JOIN gateway.connections c ON c.id = a.connection_id"
        " WHERE c.user_id = $1 AND a.state = 'pending' AND a.expires_at > now() AND " CONNECTION_IS_LIVE
        " ORDER BY a.created_at DESC LIMIT 200";
    struct db db = database_for(req);
    cJSON *list = json_new_array(req->arena);
    const PGresult *rows;

    TRY(db_query(&db, sql, SQL_ARGS(user_id, config_of(req)->public_url), &rows));
    for (size_t row = 0; row < rows_count(rows); row++)
        json_add(req->arena, list, J_VALUE(NULL, row_as_json(req->arena, rows, row)));
    *out = list;
    return NULL;
}

const struct route approval_routes[] = {{0}};
