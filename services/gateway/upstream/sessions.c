#include "services/gateway/upstream/sessions.h"

#include "services/gateway/mcp/message.h"

#define CACHED_MS 60000
#define MAX_PER_BACKEND "32" /* of a connection: some clients open a session for each call */
#define IDLE_TIME "interval '1 day'"
#define IS_OWN " WHERE connection_id = $1 AND backend = $2 AND client_session = $3"

#define OWNER(call) (call)->caller->connection_id, (call)->tool->backend->name, client_session(call)
/* With the URL, so that a session's id never goes to another server. */
#define BINDING(call) \
    BOUND_TO("upstream session", OWNER(call), (call)->tool->backend->upstream->whole_url.reveal)

static const char *client_session(const struct call *call)
{
    return call->message ? call->message->session : "";
}

static const char *cache_key(const struct call *call)
{
    return list_key(call->arena, LIST("session", OWNER(call)));
}

static const char *terms_of(const struct call *call, const struct mcp_server *server)
{
    return text_format(call->arena, "%s %s", server->revision, str_of(server->session).data);
}

static void adopt(const struct call *call, const char *terms, struct mcp_server *server)
{
    struct str rest = str_of(terms);

    server->revision = terms ? str_copy(call->arena, str_cut(&rest, ' ')) : NULL;
    server->session = rest.len ? rest.data : NULL;
}

/* Both are NULL if there is none. A row under a key that is gone has no terms. */
static const struct error *load(const struct call *call, const char **sealed, const char **terms)
{
    static const char sql[] =
        "UPDATE gateway.upstream_sessions SET expires_at = now() + " IDLE_TIME IS_OWN
        " RETURNING sealed_terms";
    struct db db = call_database(call);
    const PGresult *rows;

    TRY(db_query(&db, sql, SQL_ARGS(OWNER(call)), &rows));
    *sealed = rows_count(rows) ? row_text(rows, 0, "sealed_terms") : NULL;
    *terms = keyring_open(gateway_of(call->req)->keys, call->arena, BINDING(call), *sealed);
    return NULL;
}

static const struct error *drop(const struct call *call, const char *sealed)
{
    static const char sql[] =
        "DELETE FROM gateway.upstream_sessions" IS_OWN " AND sealed_terms = $4";
    struct db db = call_database(call);

    return db_query(&db, sql, SQL_ARGS(OWNER(call), sealed), NULL);
}

const struct error *sessions_find(const struct call *call, struct mcp_server *server)
{
    struct cache *cache = gateway_of(call->req)->upstream_terms;
    const char *terms = cache_get(cache, call->arena, cache_key(call));
    uint64_t ticket = cache_ticket(cache);
    const char *sealed = NULL;

    if (!terms)
        TRY(load(call, &sealed, &terms));
    if (sealed && !terms)
        TRY(drop(call, sealed));
    if (sealed && terms)
        cache_put(
            cache, call->arena, ticket,
            (struct cache_entry){.key = cache_key(call), .value = terms, .ttl_ms = CACHED_MS});
    adopt(call, terms, server);
    return NULL;
}

const struct error *sessions_keep(const struct call *call, struct mcp_server *server)
{
    static const char sql[] =
        "WITH surplus AS (DELETE FROM gateway.upstream_sessions WHERE ctid = ANY (ARRAY("
        " SELECT ctid FROM gateway.upstream_sessions WHERE connection_id = $1 AND backend = $2"
        " ORDER BY expires_at DESC OFFSET " MAX_PER_BACKEND " - 1)))"
        " INSERT INTO gateway.upstream_sessions VALUES ($1, $2, $3, $4, now() + " IDLE_TIME ")"
        " ON CONFLICT DO NOTHING RETURNING 1";
    const char *sealed = keyring_seal(gateway_of(call->req)->keys, call->arena, BINDING(call),
                                      terms_of(call, server));
    struct mcp_server first = *server;
    struct db db = call_database(call);
    const PGresult *rows;

    TRY(db_query(&db, sql, SQL_ARGS(OWNER(call), sealed), &rows));
    if (rows_count(rows))
        return NULL;
    TRY(sessions_find(call, &first));
    if (first.revision) {
        mcp_part(server, call->arena);
        *server = first;
    }
    return NULL;
}

const struct error *sessions_forget(const struct call *call, const struct mcp_server *server)
{
    const char *sealed;
    const char *terms;

    cache_remove(gateway_of(call->req)->upstream_terms, cache_key(call));
    TRY(load(call, &sealed, &terms));
    return text_equal(terms, terms_of(call, server)) ? drop(call, sealed) : NULL;
}
