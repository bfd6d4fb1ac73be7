#include "services/gateway/mcp/cancellation.h"

#include "services/gateway/mcp/session.h"
#include "services/gateway/mcp/signals.h"

#define MAX_PENDING "64" /* of a connection; the oldest make room */
/* Long enough for a call that is still on its way. A client without a session may use an id again
 * once it has restarted, so it is no longer than that. */
#define KEPT_FOR "interval '10 seconds'"

/* As JSON, so that 7 is not "7". */
static const char *key_for(const struct mcp_message *m, const cJSON *id)
{
    return signal_key(m, json_print(m->req->arena, id));
}

const struct error *mcp_cancel(struct mcp_message *m)
{
    static const char sql[] =
        "WITH surplus AS (DELETE FROM gateway.cancellations WHERE key = ANY (ARRAY("
        " SELECT key FROM gateway.cancellations WHERE connection_id = $2 AND key <> $1"
        " ORDER BY expires_at DESC OFFSET " MAX_PENDING " - 1)))"
        " INSERT INTO gateway.cancellations VALUES ($1, $2, now() + " KEPT_FOR ")"
        " ON CONFLICT (key) DO UPDATE SET expires_at = excluded.expires_at";
    const cJSON *id = json_get(m->params, "requestId");
    struct db db = database_for(m->req);

    if (!mcp_is_id(id) || !mcp_is_legacy(m->revision) || !session_is_offered(m->caller->endpoint))
        return NULL;
    TRY(signals_admit(m));
    return db_query(&db, sql, SQL_ARGS(key_for(m, id), m->caller->connection_id), NULL);
}

static void spend(const struct call *call)
{
    static const char sql[] = "DELETE FROM gateway.cancellations WHERE key = $1";
    struct db db = call_database(call);

    if (db_query(&db, sql, SQL_ARGS(key_for(call->message, call->message->id)), NULL)) {
        /* It expires soon. */
    }
}

bool cancellation_has_come(struct call *call)
{
    if (!call->cancellation)
        call->cancellation = signal_watch(gateway_of(call->req), call->arena,
                                          key_for(call->message, call->message->id), 0, NULL);
    if (!call->cancellation || !signal_value(call->cancellation))
        return false;
    spend(call);
    return true;
}
