#include "services/gateway/identity/caller.h"

#include "common/base/clock.h"
#include "common/crypto/base64.h"
#include "services/gateway/identity/connections.h"
#include "services/gateway/identity/revocations.h"
#include "services/gateway/identity/uses.h"

#define MAX_TOKEN_BYTES 128
/* Only a look-up that misses the cache notes a use, so this is how exact `used_at` is. */
#define MAX_CACHED "interval '5 minutes'"

const struct error error_no_token =
    ERROR_KIND(401, "unauthorized", "Sign in first: this endpoint needs an OAuth access token.");
const struct error error_invalid_token = ERROR_KIND(
    401, "invalid_token", "The access token is unknown, expired, revoked or for another endpoint.");
const struct error error_insufficient_scope = ERROR_KIND(
    403, "insufficient_scope", "This tool makes changes, and this connection may only read.");

static const struct error *look_up(struct request *req, struct secret token, const cJSON **out)
{
    /* clang-format off */
    static const char sql[] =
        "SELECT c.id, c.user_id, u.subject, c.claims, t.scopes, c.is_read_only, " CONNECTION_TERMS ", "
        SQL_MS("c.signed_in_at") " AS signed_in_at, c.used_at IS NULL AS is_new, "
        SQL_MS("least(t.expires_at, c.expires_at, now() + " MAX_CACHED ") - now()") " AS ttl"
        " FROM gateway.access_tokens t JOIN gateway.connections c ON c.id = t.connection_id"
        " JOIN gateway.users u ON u.id = c.user_id"
        " WHERE t.digest = $1 AND t.expires_at > now() AND " CONNECTION_IS_LIVE;
    /* clang-format on */
    struct cache *cache = gateway_of(req)->credentials;
    const char *cached = cache_get(cache, req->arena, token.reveal);
    struct db db = database_for(req);
    const PGresult *rows;
    int64_t asked_ms;
    uint64_t ticket;

    if (cached)
        return json_parse_object(req->arena, str_of(cached), out);
    ticket = cache_ticket(cache);
    asked_ms = clock_ms();
    TRY(db_query_row(&db, sql, SQL_ARGS(secret_digest(req->arena, token)), &error_invalid_token,
                     &rows));
    *out = row_as_json(req->arena, rows, 0);
    cache_put(cache, req->arena, ticket,
              (struct cache_entry){
                  .key = token.reveal,
                  .value = json_print(req->arena, *out),
                  .owner = row_text(rows, 0, "id"),
                  .ttl_ms = row_int(rows, 0, "ttl") - (clock_ms() - asked_ms),
              });
    uses_note(gateway_of(req)->uses, req->arena, row_text(rows, 0, "id"),
              row_bool(rows, 0, "is_new"));
    return NULL;
}

const struct error *caller_authenticate(struct request *req, const struct endpoint *endpoint,
                                        struct caller *out)
{
    struct secret token = request_credential(req, "Bearer");
    uint64_t ticket = cache_ticket(gateway_of(req)->credentials);
    const cJSON *found;

    if (!token.reveal)
        return &error_no_token;
    /* This also keeps a client from naming any other entry of the cache. */
    if (!text_starts_with(token.reveal, ACCESS_TOKEN_PREFIX) ||
        !text_is_made_of(token.reveal, BASE64URL_ALPHABET, MAX_TOKEN_BYTES))
        return error_because(req->arena, &error_invalid_token, "it is not a gateway access token");
    TRY(revocations_require_current(gateway_of(req)->revocations));
    TRY(look_up(req, token, &found));
    if (connection_endpoint(config_of(req), found) != endpoint)
        return error_because(req->arena, &error_invalid_token,
                             "it is not for this endpoint as now configured");

    *out = (struct caller){
        .endpoint = endpoint,
        .ticket = ticket,
        .connection_id = json_get_text(found, "id"),
        .user_id = json_get_text(found, "user_id"),
        .subject = json_get_text(found, "subject"),
        .claims = json_get_text(found, "claims"),
        .tenant = json_get_text(found, "tenant"),
        .tenant_kind = json_get_text(found, "tenant_kind"),
        .client_id = json_get_text(found, "client_id"),
        .scopes = json_get_text(found, "scopes"),
        .chose_read_only = text_equal(json_get_text(found, "is_read_only"), "t"),
    };
    TRY(error_if_arena_failed(req->arena));
    if (!str_to_int(str_of(json_get_text(found, "signed_in_at")), INT64_MAX, &out->signed_in_at_ms))
        return &error_invalid_token;
    request_note(req, LOG_TEXT("user", out->user_id));
    request_note(req, LOG_TEXT("connection", out->connection_id));
    return NULL;
}

const struct error *caller_confirm(struct request *req, const struct caller *caller)
{
    struct caller again;

    if (cache_ticket(gateway_of(req)->credentials) == caller->ticket)
        return revocations_require_current(gateway_of(req)->revocations);
    return caller_authenticate(req, caller->endpoint, &again);
}

static const cJSON *unless_empty(struct arena *arena, const char *text)
{
    return *text ? json_new_text(arena, text) : NULL;
}

const cJSON *caller_field(const struct caller *caller, struct arena *arena, struct field field)
{
    const cJSON *claims;

    switch (field.kind) {
    case FIELD_SUBJECT:
        return unless_empty(arena, caller->subject);
    case FIELD_IDP:
        return unless_empty(arena, caller->endpoint->source->client.issuer.url);
    case FIELD_TENANT:
        return unless_empty(arena, caller->tenant);
    case FIELD_CLIENT:
        return unless_empty(arena, caller->client_id);
    case FIELD_CLAIM:
        return json_parse_object(arena, str_of(caller->claims), &claims)
                   ? NULL
                   : json_get(claims, field.name);
    default:
        return NULL;
    }
}

const char *caller_grant_tenant(const struct caller *caller)
{
    return caller->endpoint->tenant_claim ? caller->tenant : "";
}
