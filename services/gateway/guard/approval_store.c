#include "services/gateway/guard/approval_store.h"

#include "services/gateway/guard/approvals.h"
#include "services/gateway/identity/connections.h"

#define MAX_LISTED "200"

/* For approvals `a` and connections `c`. */
#define IS_VALID "c.id = a.connection_id AND a.expires_at > now() AND " CONNECTION_IS_LIVE

#define CALL_BINDING(id, connection_id) BOUND_TO("approval", id, connection_id)

const struct error error_approval_expired =
    ERROR_KIND(410, "request_expired",
               "This approval has expired or has been used. If you still want it done, ask your "
               "assistant again.");

static const char *const state_names[] = {
    [APPROVAL_NONE] = "none",
    [APPROVAL_PENDING] = "pending",
    [APPROVAL_APPROVED] = "approved",
    [APPROVAL_DENIED] = "denied",
};

const char *approval_state_name(enum approval_state state)
{
    return state_names[state];
}

const char *approval_url(struct arena *arena, const struct config *config, const char *id)
{
    return text_format(arena, "%s/auth/approve?approval=%s", config->public_url, id);
}

static struct approval approval_in(const PGresult *rows)
{
    for (size_t state = 0; rows_count(rows) && state < COUNT_OF(state_names); state++)
        if (text_equal(row_text(rows, 0, "state"), state_names[state]))
            return (struct approval){row_text(rows, 0, "id"), (enum approval_state)state};
    return (struct approval){NULL, APPROVAL_NONE};
}

static const char *lifetime(struct arena *arena, const struct request *req)
{
    return text_from_int(arena, config_of(req)->approvals.seconds);
}

const struct error *approval_store_find(struct db *db, const struct call *call,
                                        const char *fingerprint, struct approval *out)
{
    static const char sql[] =
        "SELECT id, state FROM gateway.approvals"
        " WHERE connection_id = $1 AND fingerprint = $2 AND expires_at > now()";
    const PGresult *rows;

    TRY(db_query(db, sql, SQL_ARGS(call->caller->connection_id, fingerprint), &rows));
    *out = approval_in(rows);
    return NULL;
}

const struct error *approval_store_lock(struct db *db, const struct call *call)
{
    static const char sql[] = "SELECT 1 FROM gateway.connections c"
                              " WHERE c.id = $1 AND " CONNECTION_IS_LIVE " FOR NO KEY UPDATE";

    return db_query_row(db, sql, SQL_ARGS(call->caller->connection_id), &error_invalid_token, NULL);
}

const struct error *approval_store_count_pending(struct db *db, const struct call *call,
                                                 int64_t *out)
{
    static const char sql[] =
        "SELECT count(*) FROM gateway.approvals"
        " WHERE connection_id = $1 AND state = 'pending' AND expires_at > now()";
    const PGresult *rows;

    TRY(db_query(db, sql, SQL_ARGS(call->caller->connection_id), &rows));
    *out = row_int(rows, 0, "count");
    return NULL;
}

const struct error *approval_store_add(struct db *db, const struct call *call,
                                       const char *fingerprint, const cJSON *description,
                                       struct approval *out)
{
    static const char make_way[] =
        "DELETE FROM gateway.approvals WHERE connection_id = $1 AND expires_at <= now()";
    static const char add[] =
        "INSERT INTO gateway.approvals (id, connection_id, fingerprint, backend, tool, sealed_call,"
        " expires_at) VALUES ($1, $2, $3, $4, $5, $6, now() + $7 * interval '1 second')";
    struct arena *arena = call->arena;
    const char *connection_id = call->caller->connection_id;
    const char *id = random_id(arena);
    const char *sealed =
        keyring_seal(gateway_of(call->req)->keys, arena, CALL_BINDING(id, connection_id),
                     json_print(arena, description));

    TRY(db_query(db, make_way, SQL_ARGS(connection_id), NULL));
    *out = (struct approval){id, APPROVAL_PENDING};
    return db_query(db, add,
                    SQL_ARGS(id, connection_id, fingerprint, call->tool->backend->name,
                             call->tool->name, sealed, lifetime(arena, call->req)),
                    NULL);
}

const struct error *approval_store_tell(struct db *db, const char *id, bool *knew)
{
    static const char sql[] = "UPDATE gateway.approvals SET agent_knows = true"
                              " WHERE id = $1 AND NOT agent_knows RETURNING id";
    const PGresult *rows;

    TRY(db_query(db, sql, SQL_ARGS(id), &rows));
    *knew = rows_count(rows) == 0;
    return NULL;
}

const struct error *approval_store_restore(struct db *db, const struct call *call,
                                           const char *fingerprint)
{
    static const char sql[] =
        "INSERT INTO gateway.approvals (id, connection_id, fingerprint, backend, tool, state, expires_at)"
        " VALUES ($1, $2, $3, $4, $5, 'approved', now() + make_interval(secs => $6))"
        " ON CONFLICT DO NOTHING";

    return db_query(db, sql,
                    SQL_ARGS(call->approval_id, call->caller->connection_id, fingerprint,
                             call->tool->backend->name, call->tool->name,
                             text_from_int(db->arena, config_of(call->req)->limits.input_seconds)),
                    NULL);
}

const struct error *approval_store_spend(struct db *db, const struct call *call,
                                         const struct error *if_gone)
{
    static const char sql[] =
        "DELETE FROM gateway.approvals a USING gateway.connections c"
        " WHERE a.id = $1 AND c.id = $2 AND a.state = 'approved' AND " IS_VALID;

    return db_query_row(db, sql, SQL_ARGS(call->approval_id, call->caller->connection_id), if_gone,
                        NULL);
}

const struct error *approval_store_read(struct request *req, const char *id,
                                        struct approval_record *out)
{
    static const char sql[] =
        "SELECT a.id, a.state, a.connection_id, a.backend, a.tool, a.sealed_call, c.user_id,"
        " c.client_name, " CONNECTION_TERMS
        " FROM gateway.approvals a, gateway.connections c, gateway.users u"
        " WHERE a.id = $1 AND u.id = c.user_id AND " IS_VALID;
    struct db db = database_for(req);
    const PGresult *rows;
    const char *call;

    TRY(db_query_row(&db, sql, SQL_ARGS(id), &error_approval_expired, &rows));
    *out = (struct approval_record){
        .approval = approval_in(rows),
        .caller.endpoint = connection_endpoint(config_of(req), row_as_json(req->arena, rows, 0)),
        .caller.connection_id = row_text(rows, 0, "connection_id"),
        .caller.user_id = row_text(rows, 0, "user_id"),
        .caller.tenant = row_text(rows, 0, "tenant"),
        .caller.tenant_kind = row_text(rows, 0, "tenant_kind"),
        .caller.client_id = row_text(rows, 0, "client_id"),
        .client_name = row_text(rows, 0, "client_name"),
        .backend = row_text(rows, 0, "backend"),
        .tool = row_text(rows, 0, "tool"),
    };
    if (!out->caller.endpoint)
        return error_because(req->arena, &error_approval_expired, "its endpoint has changed");
    if (out->approval.state != APPROVAL_PENDING)
        return NULL;
    call =
        keyring_open(gateway_of(req)->keys, req->arena, CALL_BINDING(id, out->caller.connection_id),
                     row_text(rows, 0, "sealed_call"));
    return call ? json_parse_object(req->arena, str_of(call), &out->call)
                : error_because(req->arena, &error_approval_expired, "its seal does not open");
}

const struct error *approval_store_decide(struct request *req, struct db *db, const char *id,
                                          enum approval_state state)
{
    static const char sql[] =
        "UPDATE gateway.approvals a SET state = $2, sealed_call = NULL,"
        " expires_at = now() + $3 * interval '1 second' FROM gateway.connections c"
        " WHERE a.id = $1 AND a.state NOT IN ($2, 'denied') AND " IS_VALID;

    return db_query_row(db, sql, SQL_ARGS(id, state_names[state], lifetime(req->arena, req)),
                        &error_approval_expired, NULL);
}

const struct error *approvals_list_pending(struct request *req, const char *user_id,
                                           const cJSON **out)
{
    static const char sql[] =
        "SELECT a.id, c.client_name, a.tool, c.tenant,"
        " to_char(a.expires_at AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS\"Z\"') AS expires_at"
        " FROM gateway.approvals a, gateway.connections c"
        " WHERE c.user_id = $1 AND a.state = 'pending' AND " IS_VALID
        " ORDER BY a.created_at DESC LIMIT " MAX_LISTED;
    struct arena *arena = req->arena;
    struct db db = database_for(req);
    cJSON *list = json_new_array(arena);
    const PGresult *rows;

    TRY(db_query(&db, sql, SQL_ARGS(user_id), &rows));
    for (size_t row = 0; row < rows_count(rows); row++) {
        cJSON *item = row_as_json(arena, rows, row);

        json_add(arena, item,
                 J_TEXT("url", approval_url(arena, config_of(req), row_text(rows, row, "id"))));
        json_add(arena, list, J_VALUE(NULL, item));
    }
    *out = list;
    return NULL;
}
