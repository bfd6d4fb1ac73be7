#include "services/gateway/identity/connections.h"

#include "services/gateway/oauth/clients.h"

#define EXPIRY_BATCHES 5
#define ABOUT "c.id, c.user_id, " CONNECTION_TERMS

/* Each statement that uses these makes its change and announces it in one transaction. */
#define END_CONNECTIONS(condition)                                       \
    "WITH changed AS (UPDATE gateway.connections c SET end_reason = $1," \
    " expires_at = least(c.expires_at, now()) FROM gateway.users u"      \
    " WHERE u.id = c.user_id AND c.end_reason IS NULL AND " condition " RETURNING " ABOUT ")"
#define ANNOUNCE(owners) \
    ", announced AS (INSERT INTO gateway.revocations (owner) " owners ") SELECT * FROM changed"

/* A revoked access token keeps its row until it expires, under a digest that no token has. */
#define REVOKED(digest) "'revoked ' || " digest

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

struct audit_event connection_event(const struct config *config, const cJSON *row,
                                    const char *action, const char *outcome)
{
    return (struct audit_event){
        .action = action,
        .outcome = outcome,
        .actor = "agent",
        .user_id = json_get_text(row, "user_id"),
        .tenant = json_get_text(row, "tenant"),
        .client_id = json_get_text(row, "client_id"),
        .connection_id = json_get_text(row, "id"),
        .endpoint = connection_endpoint(config, row),
        .issuer = json_get_text(row, "issuer"),
        .tenant_kind = json_get_text(row, "tenant_kind"),
    };
}

static const char *actor_behind(const char *reason)
{
    if (text_ends_with(reason, "_by_client"))
        return "agent";
    return text_ends_with(reason, "_by_user") ? "user" : "system";
}

static const struct error *record(const struct gateway *gateway, struct db *db, const cJSON *row,
                                  const char *action, const char *reason)
{
    struct audit_event event = connection_event(gateway->config, row, action, "OK");

    event.actor = actor_behind(reason);
    event.detail = JSON(db->arena, J_TEXT("reason", reason));
    return audit_write_for_task(gateway, db, event);
}

struct revocation {
    const char *sql;
    struct sql_args args;
    const char *action;
    const char *reason;
};

static const struct error *change_and_record(struct request *req, struct db *db,
                                             struct revocation revocation, const PGresult **rows)
{
    TRY(db_query(db, revocation.sql, revocation.args, rows));
    for (size_t row = 0; row < rows_count(*rows); row++)
        TRY(record(gateway_of(req), db, row_as_json(req->arena, *rows, row), revocation.action,
                   revocation.reason));
    return NULL;
}

static const struct error *revoke(struct request *req, struct revocation revocation)
{
    struct db db = database_for(req);
    const PGresult *rows = NULL;

    TRY(db_begin(&db));
    TRY(db_finish(&db, change_and_record(req, &db, revocation, &rows)));
    for (size_t row = 0; row < rows_count(rows); row++)
        cache_drop_owners(gateway_of(req)->credentials, LIST(row_text(rows, row, "id")));
    return NULL;
}

const struct error *connection_end(struct request *req, const char *connection_id,
                                   const char *reason)
{
    static const char sql[] = END_CONNECTIONS("c.id = $2") ANNOUNCE("SELECT id FROM changed");

    TRY(revoke(
        req, (struct revocation){sql, SQL_ARGS(reason, connection_id), "connection.end", reason}));
    LOG(LOG_INFO, "connection ended", LOG_TEXT("connection", connection_id),
        LOG_TEXT("reason", reason));
    return NULL;
}

const struct error *connection_drop_access_token(struct request *req, const char *digest)
{
    /* clang-format off */
    static const char sql[] =
        "WITH changed AS (UPDATE gateway.access_tokens t SET digest = " REVOKED("t.digest")
        " FROM gateway.connections c JOIN gateway.users u ON u.id = c.user_id"
        " WHERE t.digest = $1 AND c.id = t.connection_id RETURNING " ABOUT ")"
        ANNOUNCE("SELECT id FROM changed");
    /* clang-format on */

    return revoke(req,
                  (struct revocation){sql, SQL_ARGS(digest), "token.revoke", "revoked_by_client"});
}

void connection_note_refused_token(struct request *req, struct secret token)
{
    /* A token that has merely expired is routine. */
    /* clang-format off */
    static const char sql[] =
        "SELECT " ABOUT ", c.end_reason, CASE WHEN c.end_reason IS NOT NULL THEN 'connection_ended'"
        " WHEN t.digest <> $1 THEN 'token_revoked' ELSE 'other_endpoint' END AS outcome"
        " FROM gateway.access_tokens t JOIN gateway.connections c ON c.id = t.connection_id"
        " JOIN gateway.users u ON u.id = c.user_id"
        " WHERE t.digest IN ($1, " REVOKED("$1") ") AND t.expires_at > now()";
    /* clang-format on */
    struct db db = database_for(req);
    struct audit_event event;
    const PGresult *rows;
    const cJSON *row;

    if (!text_starts_with(token.reveal, ACCESS_TOKEN_PREFIX) ||
        db_query_row(&db, sql, SQL_ARGS(secret_digest(req->arena, token)), &error_not_found, &rows))
        return;
    row = row_as_json(req->arena, rows, 0);
    event = connection_event(config_of(req), row, "token.use", row_text(rows, 0, "outcome"));
    event.detail = JSON(req->arena, J_TEXT("reason", row_text(rows, 0, "end_reason")));
    audit_note_limited(req, row_text(rows, 0, "id"), event);
}

static const struct error *end_some_expired(const struct gateway *gateway, struct db *db,
                                            size_t *count)
{
    static const char sql[] =
        "UPDATE gateway.connections c"
        " SET end_reason = CASE WHEN c.refreshed_at IS NULL THEN 'code_unused' ELSE 'expired' END"
        " FROM gateway.users u WHERE u.id = c.user_id AND c.id = ANY (ARRAY("
        "  SELECT id FROM gateway.connections WHERE end_reason IS NULL AND expires_at < now()"
        "  LIMIT 200 FOR UPDATE SKIP LOCKED)) RETURNING c.end_reason, " ABOUT;
    const PGresult *rows;

    TRY(db_query(db, sql, SQL_NO_ARGS, &rows));
    *count = rows_count(rows);
    for (size_t row = 0; row < *count; row++)
        TRY(record(gateway, db, row_as_json(db->arena, rows, row), "connection.end",
                   row_text(rows, row, "end_reason")));
    return NULL;
}

const struct error *connections_end_expired(void *context, struct arena *arena)
{
    const struct gateway *gateway = context;
    struct db db = {.pool = gateway->pool, .arena = arena};
    size_t count = 1;

    for (int batch = 0; count && batch < EXPIRY_BATCHES; batch++) {
        TRY(db_begin(&db));
        TRY(db_finish(&db, end_some_expired(gateway, &db, &count)));
    }
    return NULL;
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
        END_CONNECTIONS("c.user_id = $2 AND $3 IN (c.tenant, '')"
            " AND c.endpoint = ANY (string_to_array($4, ',')) AND " SQL_MS("c.signed_in_at") " <= $5")
        ANNOUNCE("SELECT id FROM changed UNION SELECT user_id FROM changed");
    /* clang-format on */
    static const char reason[] = "grant_refused";
    struct sql_args args = SQL_ARGS(reason, caller->user_id, caller_grant_tenant(caller),
                                    endpoints_sharing(req->arena, config_of(req), caller, provider),
                                    text_from_int(req->arena, refused_at_ms));

    TRY(revoke(req, (struct revocation){sql, args, "connection.end", reason}));
    cache_drop_owners(gateway_of(req)->credentials, LIST(caller->user_id));
    LOG(LOG_INFO, "connections ended", LOG_TEXT("user", caller->user_id),
        LOG_TEXT("provider", provider->name), LOG_TEXT("reason", reason));
    return NULL;
}
