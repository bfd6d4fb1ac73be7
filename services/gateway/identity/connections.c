#include "services/gateway/identity/connections.h"

#include "services/gateway/oauth/clients.h"

/* Each statement below makes its change and announces it in one transaction. */
#define END_CONNECTIONS                                                                     \
    "UPDATE gateway.connections SET end_reason = $1, expires_at = least(expires_at, now())" \
    " WHERE end_reason IS NULL"
#define ANNOUNCE(owners) " INSERT INTO gateway.revocations (owner) " owners " RETURNING owner"

const struct endpoint *connection_endpoint(const struct config *config, const cJSON *terms)
{
    const struct endpoint *endpoint = config_endpoint(config, json_get_text(terms, "endpoint"));

    if (endpoint &&
        text_equal(endpoint->source->client.issuer.url, json_get_text(terms, "issuer")) &&
        text_equal(endpoint->source->subject_claim, json_get_text(terms, "subject_claim")) &&
        text_equal(endpoint->tenant_kind, json_get_text(terms, "tenant_kind")) &&
        !client_is_banished(config, json_get_text(terms, "client_id")))
        return endpoint;
    return NULL;
}

static const struct error *revoke(struct request *req, const char *sql, struct sql_args args)
{
    struct db db = database_for(req);
    const PGresult *rows;

    TRY(db_query(&db, sql, args, &rows));
    for (size_t row = 0; row < rows_count(rows); row++)
        cache_drop_owners(gateway_of(req)->credentials, LIST(row_text(rows, row, "owner")));
    return NULL;
}

const struct error *connection_end(struct request *req, const char *connection_id,
                                   const char *reason)
{
    static const char sql[] = "WITH ended AS (" END_CONNECTIONS
                              " AND id = $2 RETURNING id)" ANNOUNCE("SELECT id FROM ended");

    TRY(revoke(req, sql, SQL_ARGS(reason, connection_id)));
    LOG(LOG_INFO, "connection ended", LOG_TEXT("connection", connection_id),
        LOG_TEXT("reason", reason));
    return NULL;
}

const struct error *connection_drop_access_token(struct request *req, const char *digest)
{
    static const char sql[] =
        "WITH dropped AS (DELETE FROM gateway.access_tokens WHERE digest = $1"
        " RETURNING connection_id)" ANNOUNCE("SELECT connection_id FROM dropped");

    return revoke(req, sql, SQL_ARGS(digest));
}

/* Those on which the caller would have the same grant. */
static const char *endpoints_sharing(struct arena *arena, const struct config *config,
                                     const struct caller *caller, const struct provider *provider)
{
    struct buf names = buf_new(arena);

    for (const struct endpoint *endpoint = config->endpoints; endpoint->name; endpoint++)
        for (size_t i = 0; endpoint->providers[i]; i++)
            if (endpoint->providers[i] == provider &&
                str_is(str_of(endpoint->tenant_claim), str_of(caller->endpoint->tenant_claim).data))
                buf_format(&names, "%s%s", names.len ? "," : "", endpoint->name);
    return buf_text(&names);
}

const struct error *connections_end_refused(struct request *req, const struct caller *caller,
                                            const struct provider *provider, int64_t refused_at_ms)
{
    /* The user is announced too, so that replicas forget the delegated token. */
    /* clang-format off */
    static const char sql[] =
        "WITH ended AS (" END_CONNECTIONS " AND user_id = $2 AND $3 IN (tenant, '')"
        " AND endpoint = ANY (string_to_array($4, ',')) AND " SQL_MS("signed_in_at") " <= $5"
        " RETURNING id, user_id)"
        ANNOUNCE("SELECT id FROM ended UNION SELECT user_id FROM ended");
    /* clang-format on */
    static const char reason[] = "grant_refused";

    TRY(revoke(req, sql,
               SQL_ARGS(reason, caller->user_id, caller_grant_tenant(caller),
                        endpoints_sharing(req->arena, config_of(req), caller, provider),
                        text_from_int(req->arena, refused_at_ms))));
    LOG(LOG_INFO, "connections ended", LOG_TEXT("user", caller->user_id),
        LOG_TEXT("provider", provider->name), LOG_TEXT("reason", reason));
    return NULL;
}
