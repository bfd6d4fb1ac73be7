#include "services/token-broker/vault.h"

#include <string.h>

#include "services/token-broker/registrations.h"

#define THIS_GRANT " WHERE user_id = $1 AND tenant = $2 AND tenant_claim = $3 AND provider = $4"
#define THIS_VERSION THIS_GRANT " AND version = $5"
#define GRANT_KEY(vault) \
    (vault)->user_id, (vault)->tenant, (vault)->tenant_claim, (vault)->provider->name

/* A token is retired this early, so that it does not expire on its way to the backend. */
#define EXPIRY_MARGIN_SECONDS 30
/* Longer than a call to the provider and all attempts to save its answer. */
#define LEASE_END "now() + interval '6 minutes'"
#define MAX_TENANT_BYTES 255

/* All that a grant's tokens are sealed to. */
struct identity {
    const char *user_id;
    const char *tenant;
    const char *tenant_claim;
    const char *provider;
    const char *issuer;
    const char *client_id;
    const char *resource;
    const char *scopes;
    const char *tied_by;
};

#define SEALED_TO(id)                                                                           \
    BOUND_TO("grant", (id).user_id, (id).tenant, (id).tenant_claim, (id).provider, (id).issuer, \
             (id).client_id, (id).resource, (id).scopes, (id).tied_by)

static struct identity identity_in_row(const PGresult *rows, size_t row)
{
    return (struct identity){
        row_text(rows, row, "user_id"),      row_text(rows, row, "tenant"),
        row_text(rows, row, "tenant_claim"), row_text(rows, row, "provider"),
        row_text(rows, row, "issuer"),       row_text(rows, row, "client_id"),
        row_text(rows, row, "resource"),     row_text(rows, row, "scopes"),
        row_text(rows, row, "tied_by"),
    };
}

/* A plain server is called whatever the config says, so it is known by where its tokens are sent.
 * An MCP server's is known by all that the lock pins of it. */
const char *vault_server_of(struct arena *arena, const struct provider *provider)
{
    const struct issuer *issuer = &provider->client.issuer;

    if (provider->backend)
        return text_format(arena, "%s %s %s %s", issuer->url, issuer->authorize_url,
                           issuer->token_url, str_of(issuer->revocation_url).data);
    return issuer_is_plain(issuer) ? text_format(arena, "%s %s", issuer->url, issuer->token_url)
                                   : issuer->url;
}

/* Auth0 names an API by a parameter that is older than RFC 8707's. */
static const char *api_of(const struct oauth_client *client)
{
    return json_get_text_or(client->authorize_params, "audience", str_of(client->resource).data);
}

static struct identity identity_in_config(const struct vault *vault)
{
    const struct oauth_client *client = &vault->provider->client;

    return (struct identity){
        GRANT_KEY(vault),
        vault_server_of(vault->db.arena, vault->provider),
        client->id,
        api_of(client),
        list_join(vault->db.arena, client->scopes, " "),
        vault->provider->tied_to ? vault->provider->subject_claim : "",
    };
}

const struct error *vault_for_request(struct request *req, const cJSON *body, struct vault *out)
{
    const struct broker *broker = broker_of(req);
    const struct endpoint *endpoint =
        config_endpoint(broker->config, json_get_text(body, "endpoint"));
    const char *resource = json_get_text(body, "resource");

    *out = (struct vault){
        .broker = broker,
        .db = database_for(req),
        .user_id = json_get_text(body, "user_id"),
        .tenant = json_get_text(body, "tenant"),
    };
    if (!db_is_uuid(out->user_id) || !out->tenant || strlen(out->tenant) > MAX_TENANT_BYTES)
        return error_say(req->arena, &error_invalid,
                         "A user_id and a tenant of up to %d bytes are needed.", MAX_TENANT_BYTES);
    TRY(registrations_find(broker, &out->db, json_get_text(body, "provider"), &out->provider));
    /* Replicas have different configs for a moment during a roll-out. */
    if (!out->provider || !endpoint)
        return error_because(req->arena, &error_unavailable,
                             "the provider or the endpoint is not in this replica's config");
    out->tenant_claim = str_of(endpoint->tenant_claim).data;
    if (!text_equal(json_get_text_or(body, "tenant_claim", out->tenant_claim), out->tenant_claim))
        return error_because(req->arena, &error_unavailable,
                             "the endpoint has another tenant claim in this replica's config");
    if (resource && !text_equal(resource, out->provider->client.resource))
        return error_because(req->arena, &error_unavailable,
                             "the provider has another resource in this replica's lock");
    request_note(req, LOG_TEXT("user", out->user_id));
    request_note(req, LOG_TEXT("provider", out->provider->name));
    return NULL;
}

bool vault_fits_tenant(const struct vault *vault, const cJSON *claims)
{
    const char *named =
        *vault->tenant_claim ? oauth_identifier_claim(claims, vault->tenant_claim) : NULL;

    return !named || text_equal(named, vault->tenant);
}

static bool fits_config(const struct vault *vault, const struct identity *stored)
{
    struct identity wanted = identity_in_config(vault);

    for (const char *const *scope = vault->provider->client.scopes; *scope; scope++)
        if (!text_has_word(stored->scopes, *scope))
            return false;
    return text_equal(stored->issuer, wanted.issuer) &&
           text_equal(stored->client_id, wanted.client_id) &&
           text_equal(stored->resource, wanted.resource) &&
           text_equal(stored->tied_by, wanted.tied_by);
}

static const struct error *open_tokens(struct vault *vault, const PGresult *rows,
                                       struct grant *grant)
{
    struct arena *arena = vault->db.arena;
    const char *sealed = row_text(rows, 0, "sealed_tokens");
    struct identity identity = identity_in_row(rows, 0);
    struct oauth_tokens tokens;
    const char *plaintext;

    if (!sealed || !fits_config(vault, &identity))
        return NULL;
    plaintext = keyring_open(vault->broker->vault_keys, arena, SEALED_TO(identity), sealed);
    TRY(error_if_arena_failed(arena));
    if (!plaintext) {
        /* The row is kept, so putting a missing key back restores the grant. */
        LOG(LOG_ERROR,
            "a grant does not open: it was altered, or its key has left TENANTGATE_VAULT_KEYS",
            LOG_TEXT("user", vault->user_id), LOG_TEXT("provider", vault->provider->name));
        return NULL;
    }
    if (!oauth_tokens_parse(arena, plaintext, &tokens))
        return &error_no_memory;
    grant->access_token = tokens.access_token;
    grant->refresh_token = tokens.refresh_token;
    grant->scopes = identity.scopes;
    return NULL;
}

const struct error *vault_read(struct vault *vault, struct grant *out)
{
    /* clang-format off */
    static const char sql[] =
        "SELECT " VAULT_IDENTITY_COLUMNS ","
        " CASE WHEN paused_until > now() THEN NULL ELSE sealed_tokens END AS sealed_tokens,"
        " usable_until IS NULL AS never_expires, id, " SQL_MS("lease_until") " AS lease,"
        " version, " SQL_MS("failed_at") " AS failed_at, " SQL_MS("refused_at") " AS refused_at, "
        SQL_MS("least(usable_until, refreshed_at + $5 * interval '1 second',"
               " now() + interval '1 hour') - now()") " AS usable_ms"
        " FROM broker.grants" THIS_GRANT;
    /* clang-format on */
    const struct provider *provider = vault->provider;
    const char *recheck =
        provider->tied_to ? text_from_int(vault->db.arena, provider->recheck_seconds) : NULL;
    const PGresult *rows;

    *out = (struct grant){0};
    TRY(db_query(&vault->db, sql, SQL_ARGS(GRANT_KEY(vault), recheck), &rows));
    if (!rows_count(rows))
        return NULL;
    out->id = row_text(rows, 0, "id");
    out->version = row_int(rows, 0, "version");
    out->lease = row_int(rows, 0, "lease");
    out->usable_ms = row_int(rows, 0, "usable_ms");
    out->never_expires = row_bool(rows, 0, "never_expires");
    out->failed_at_ms = row_int(rows, 0, "failed_at");
    out->refused_at_ms = row_int(rows, 0, "refused_at");
    return open_tokens(vault, rows, out);
}

static const char *seal_tokens(const struct vault *vault, struct identity identity,
                               struct secret access_token, struct secret refresh_token)
{
    struct arena *arena = vault->db.arena;
    struct oauth_tokens tokens = {.access_token = access_token, .refresh_token = refresh_token};

    return keyring_seal(vault->broker->vault_keys, arena, SEALED_TO(identity),
                        oauth_tokens_print(arena, &tokens));
}

static const char *usable_seconds(struct arena *arena, const struct oauth_tokens *tokens)
{
    int64_t margin = tokens->expires_in / 4 < EXPIRY_MARGIN_SECONDS ? tokens->expires_in / 4
                                                                    : EXPIRY_MARGIN_SECONDS;

    return tokens->expires_in ? text_from_int(arena, tokens->expires_in - margin) : NULL;
}

const struct error *vault_store(struct vault *vault, const char *flow_id,
                                const struct oauth_tokens *tokens, bool *stored)
{
    /* Some providers revoke all of a user's tokens with any one, so a revocation that is still
     * being retried would end this grant too. Another tenant's goes on: nothing replaces those
     * tokens. */
    static const char sql[] =
        "WITH flow AS (DELETE FROM broker.flows WHERE id = $12"
        "  AND NOT EXISTS (SELECT FROM broker.erasures WHERE user_id = $1) RETURNING user_id),"
        " outdated AS (DELETE FROM broker.revocations"
        "  WHERE user_id = (SELECT user_id FROM flow) AND tenant = $2 AND tenant_claim = $3"
        "  AND provider = $4)"
        " INSERT INTO broker.grants AS old (" VAULT_IDENTITY_COLUMNS
        ", sealed_tokens, usable_until)"
        " SELECT $1::uuid, $2, $3, $4, $5, $6, $7, $8, $9, $10, now() + $11 * interval '1 second' FROM flow"
        " ON CONFLICT (user_id, tenant, tenant_claim, provider) DO UPDATE SET issuer = $5, client_id = $6,"
        " resource = $7, scopes = $8, tied_by = $9, sealed_tokens = $10,"
        " usable_until = excluded.usable_until,"
        " version = old.version + 1, created_at = now(), refreshed_at = now(), lease_until = NULL,"
        " paused_until = NULL, is_in_doubt = false RETURNING 1";
    struct identity id = identity_in_config(vault);
    const PGresult *rows;

    TRY(db_query(&vault->db, sql,
                 SQL_ARGS(GRANT_KEY(vault), id.issuer, id.client_id, id.resource, id.scopes,
                          id.tied_by,
                          seal_tokens(vault, id, tokens->access_token, tokens->refresh_token),
                          usable_seconds(vault->db.arena, tokens), flow_id),
                 &rows));
    *stored = rows_count(rows) == 1;
    return NULL;
}

const struct error *vault_holds_tokens(struct vault *vault, bool *out)
{
    static const char sql[] =
        "SELECT 1 FROM broker.grants" THIS_GRANT " AND sealed_tokens IS NOT NULL";
    const PGresult *rows;

    TRY(db_query(&vault->db, sql, SQL_ARGS(GRANT_KEY(vault)), &rows));
    *out = rows_count(rows) == 1;
    return NULL;
}

static const char *version_of(const struct vault *vault, const struct grant *grant)
{
    return text_from_int(vault->db.arena, grant->version);
}

const struct error *vault_extend_leases(struct db *db, const char *user_ids, const char *grant_ids)
{
    static const char sql[] =
        "UPDATE broker.grants SET lease_until = " LEASE_END " WHERE ctid = ANY (ARRAY("
        " SELECT ctid FROM broker.grants WHERE user_id = ANY (string_to_array($1, ',')::uuid[])"
        " AND id = ANY (string_to_array($2, ',')::uuid[]) AND lease_until IS NOT NULL"
        " FOR UPDATE SKIP LOCKED))";

    return db_query(db, sql, SQL_ARGS(user_ids, grant_ids), NULL);
}

const struct error *vault_lease(struct vault *vault, const struct grant *seen, int64_t abandoned,
                                bool *won)
{
    /* A lease that is taken over was held by a replica that died, or could not save its answer. */
    /* clang-format off */
    static const char sql[] =
        "UPDATE broker.grants SET lease_until = " LEASE_END ","
        " is_in_doubt = is_in_doubt OR lease_until IS NOT NULL" THIS_VERSION
        " AND (lease_until IS NULL OR lease_until < now() OR " SQL_MS("lease_until") " = $6)"
        " RETURNING 1";
    /* clang-format on */
    const PGresult *rows;

    TRY(db_query(&vault->db, sql,
                 SQL_ARGS(GRANT_KEY(vault), version_of(vault, seen),
                          text_from_int(vault->db.arena, abandoned)),
                 &rows));
    *won = rows_count(rows) == 1;
    return NULL;
}

const struct error *vault_renew(struct vault *vault, const struct grant *seen,
                                const struct oauth_tokens *tokens, bool *renewed)
{
    static const char sql[] = "UPDATE broker.grants SET sealed_tokens = $6,"
                              " usable_until = now() + $7 * interval '1 second',"
                              " version = version + 1, refreshed_at = now(), lease_until = NULL,"
                              " is_in_doubt = false" THIS_VERSION " RETURNING 1";
    /* A provider that does not rotate sends no new refresh token. */
    struct secret refresh_token =
        tokens->refresh_token.reveal ? tokens->refresh_token : seen->refresh_token;
    struct identity identity = identity_in_config(vault);
    const PGresult *rows;

    identity.scopes = seen->scopes;
    TRY(db_query(&vault->db, sql,
                 SQL_ARGS(GRANT_KEY(vault), version_of(vault, seen),
                          seal_tokens(vault, identity, tokens->access_token, refresh_token),
                          usable_seconds(vault->db.arena, tokens)),
                 &rows));
    *renewed = rows_count(rows) == 1;
    return NULL;
}

const struct error *vault_note_outage(struct vault *vault, const struct grant *seen,
                                      bool answer_was_lost)
{
    static const char sql[] = "UPDATE broker.grants SET failed_at = now(), lease_until = NULL,"
                              " is_in_doubt = is_in_doubt OR $6" THIS_VERSION;

    return db_query(
        &vault->db, sql,
        SQL_ARGS(GRANT_KEY(vault), version_of(vault, seen), answer_was_lost ? "true" : "false"),
        NULL);
}

const struct error *vault_pause(struct vault *vault, const struct grant *seen)
{
    static const char sql[] =
        "UPDATE broker.grants SET paused_until = now() + interval '1 minute', usable_until = now(),"
        " version = version + 1, lease_until = NULL" THIS_VERSION;

    return db_query(&vault->db, sql, SQL_ARGS(GRANT_KEY(vault), version_of(vault, seen)), NULL);
}

const struct error *vault_drop(struct vault *vault, const struct grant *seen, bool refused)
{
    static const char sql[] =
        "UPDATE broker.grants SET sealed_tokens = NULL, version = version + 1,"
        " refreshed_at = now(), lease_until = NULL,"
        " refused_at = CASE WHEN $6 AND NOT is_in_doubt THEN now() ELSE refused_at END" THIS_VERSION;

    return db_query(&vault->db, sql,
                    SQL_ARGS(GRANT_KEY(vault), version_of(vault, seen), refused ? "true" : "false"),
                    NULL);
}

bool vault_open_row(const struct broker *broker, struct arena *arena,
                    const struct provider *provider, const PGresult *rows, size_t row,
                    struct oauth_tokens *out)
{
    struct identity id = identity_in_row(rows, row);
    const char *plaintext = keyring_open(broker->vault_keys, arena, SEALED_TO(id),
                                         row_text(rows, row, "sealed_tokens"));

    return provider && text_equal(id.issuer, vault_server_of(arena, provider)) &&
           text_equal(id.client_id, provider->client.id) &&
           oauth_tokens_parse(arena, plaintext, out);
}

static const struct error *reseal_row(const struct broker *broker, struct db *db,
                                      const PGresult *rows, size_t row)
{
    static const char sql[] =
        "UPDATE broker.grants SET sealed_tokens = $6" THIS_GRANT " AND sealed_tokens = $5";
    const char *sealed = row_text(rows, row, "sealed_tokens");
    struct identity id = identity_in_row(rows, row);
    const char *plaintext = keyring_open(broker->vault_keys, db->arena, SEALED_TO(id), sealed);
    const char *resealed =
        plaintext ? keyring_seal(broker->vault_keys, db->arena, SEALED_TO(id), plaintext) : NULL;

    TRY(error_if_arena_failed(db->arena));
    if (!plaintext)
        LOG(LOG_ERROR, "dropping a grant that was altered", LOG_TEXT("user", id.user_id),
            LOG_TEXT("provider", id.provider));
    return db_query(db, sql,
                    SQL_ARGS(id.user_id, id.tenant, id.tenant_claim, id.provider, sealed, resealed),
                    NULL);
}

const struct sealed_table vault_table = {
    "SELECT " VAULT_IDENTITY_COLUMNS
    ", sealed_tokens FROM broker.grants" RESEAL_BATCH_WHERE("sealed_tokens"),
    reseal_row,
};
