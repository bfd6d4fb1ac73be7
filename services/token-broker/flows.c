#include "services/token-broker/flows.h"

#include "common/http/peer.h"
#include "common/metrics/metrics.h"
#include "common/oidc/jwt.h"
#include "services/token-broker/vault.h"

static const struct error error_flow_expired =
    ERROR_KIND(410, "flow_expired",
               "This step has expired or was already used. Start again from your assistant.");
static const struct error error_issuer_mismatch = ERROR_KIND(
    400, "issuer_mismatch", "The reply did not come from the provider that we sent you to.");
static const struct error error_user_mismatch = ERROR_KIND(
    403, "user_mismatch", "This was started by a different account, so nothing was connected.");
static const struct error error_tenant_mismatch = ERROR_KIND(
    403, "tenant_mismatch",
    "You chose a different organization than your assistant is connected to, so nothing was "
    "connected.");

static const struct error error_provider_said_no =
    ERROR_KIND(502, "provider_error", "The provider sent an error instead of a code.");

static struct metric collections =
    METRIC_COUNTER("tenantgate_grant_collections_total",
                   "Trips to a provider for a grant, by how they ended.", "provider", "outcome");

void flows_declare_metrics(const struct provider *provider)
{
    metric_declare_each(&collections, provider->name,
                        LIST("ok", "denied", "provider_error", "issuer_mismatch", "user_mismatch",
                             "tenant_mismatch", "code_refused", "invalid_id_token", "unavailable"));
}

static const char *outcome_of(const struct error *error)
{
    if (!error)
        return "ok";
    if (error_is(error, &error_invalid_grant))
        return "code_refused";
    if (error_is(error, &error_request_refused))
        return error_provider_said_no.code;
    if (error_is(error, &error_bad_jwt))
        return "invalid_id_token";
    return error->status == error_unavailable.status ? "unavailable" : error->code;
}

/* Counts a trip that ends with `error`, and passes that on. */
static const struct error *counted(const struct provider *provider, const struct error *error)
{
    metric_add(&collections, LIST(provider->name, outcome_of(error)), 1);
    return error;
}

static struct db database(const struct request *req)
{
    return (struct db){.pool = ((const struct broker *)req->app)->pool, .arena = req->arena};
}

static const char *digest_of_member(struct arena *arena, const cJSON *body, const char *name)
{
    return secret_digest(arena, (struct secret){json_get_text(body, name)});
}

const struct error *flows_start(struct request *req)
{
    /* Only a user's newest flows are kept, which bounds the table. */
    static const char sql[] =
        "WITH oldest AS (DELETE FROM broker.flows WHERE id IN"
        " (SELECT id FROM broker.flows WHERE user_id = $3"
        "  ORDER BY expires_at DESC OFFSET 20 FOR UPDATE SKIP LOCKED))"
        " INSERT INTO broker.flows (id, state_digest, user_id, subject, tenant, provider, endpoint,"
        " authorization_id, sealed_attempt, expires_at)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, now() + $10 * interval '1 second')";
    const struct broker *broker = req->app;
    struct arena *arena = req->arena;
    struct oauth_attempt attempt = oauth_attempt_new(arena);
    const char *id = random_id(arena);
    struct oauth_session session;
    const struct error *error;
    const char *sealed;
    struct vault vault;
    const cJSON *body;

    TRY(peer_read(req, LIST("subject", "endpoint"), &body));
    TRY(vault_for_request(req, body, &vault));
    error = oauth_begin(&broker->documents, arena, &vault.provider->client, &session);
    if (error)
        return counted(vault.provider, error);
    sealed =
        keyring_seal(broker->vault_keys, arena,
                     BOUND_TO("attempt", id, vault.user_id, vault.tenant, vault.provider->name),
                     json_print(arena, oauth_attempt_to_json(arena, &attempt)));
    TRY(db_query(&vault.db, sql,
                 SQL_ARGS(id, secret_digest(arena, attempt.state), vault.user_id,
                          json_get_text(body, "subject"), vault.tenant, vault.provider->name,
                          json_get_text(body, "endpoint"), json_get_text(body, "authorization"),
                          sealed, text_from_int(arena, broker->config->seconds.flow)),
                 NULL));
    return respond_json(req, 200,
                        JSON(arena, J_TEXT("url", oauth_authorize_url(&session, &attempt, NULL))));
}

/* If the provider cannot be asked whether it sends `iss`, its code could not be redeemed either. */
static const struct error *judge_callback(struct request *req, const struct provider *provider,
                                          const cJSON *body, const char **problem)
{
    const struct issuer *issuer = &provider->client.issuer;
    const struct broker *broker = req->app;
    struct issuer_metadata metadata;

    *problem = "temporarily_unavailable";
    if (issuer_discover(&broker->documents, req->arena, issuer, &metadata))
        return NULL;
    if (!issuer_sent_callback(issuer, &metadata, json_get_text(body, "iss")))
        return counted(provider, &error_issuer_mismatch);
    *problem = json_get(body, "error") || !json_get_text(body, "code")
                   ? oauth_loggable_error(json_get_text(body, "error"))
                   : NULL;
    return NULL;
}

const struct error *flows_take_callback(struct request *req)
{
    static const char sql[] =
        "UPDATE broker.flows"
        " SET state_digest = NULL, flow_id_digest = $3, sealed_code = $4, callback_error = $5"
        " WHERE state_digest = $1 AND provider = $2 AND expires_at > now()";
    const struct broker *broker = req->app;
    struct arena *arena = req->arena;
    struct secret flow_id = secret_new(arena, "");
    const char *flow_digest = secret_digest(arena, flow_id);
    const struct provider *provider;
    struct db db = database(req);
    const char *sealed_code = NULL;
    const char *problem;
    const cJSON *body;

    TRY(peer_read(req, LIST("provider", "state"), &body));
    provider = config_provider(broker->config, json_get_text(body, "provider"));
    if (!provider)
        return &error_flow_expired;
    TRY(judge_callback(req, provider, body, &problem));
    if (!problem)
        sealed_code = keyring_seal(broker->vault_keys, arena, BOUND_TO("code", flow_digest),
                                   json_get_text(body, "code"));
    TRY(db_query_row(&db, sql,
                     SQL_ARGS(digest_of_member(arena, body, "state"), provider->name, flow_digest,
                              sealed_code, problem),
                     &error_flow_expired, NULL));
    return respond_json(req, 200, JSON(arena, J_TEXT("flow_id", flow_id.reveal)));
}

const struct error *flows_show(struct request *req)
{
    static const char sql[] =
        "SELECT endpoint FROM broker.flows WHERE flow_id_digest = $1 AND expires_at > now()";
    struct db db = database(req);
    const PGresult *rows;
    const cJSON *body;

    TRY(peer_read(req, LIST("flow_id"), &body));
    TRY(db_query_row(&db, sql, SQL_ARGS(digest_of_member(req->arena, body, "flow_id")),
                     &error_flow_expired, &rows));
    return respond_json(req, 200, row_as_json(req->arena, rows, 0));
}

/* A tied grant must be the signed-in user's own, and for the same organization if it names one. */
static const struct error *check_grantor(const struct vault *vault, const cJSON *flow,
                                         const cJSON *claims)
{
    if (!text_equal(oauth_identifier_claim(claims, vault->provider->subject_claim),
                    json_get_text(flow, "subject")))
        return error_because(vault->db.arena, &error_user_mismatch,
                             "the provider's ID token has another subject");
    return vault_fits_tenant(vault, claims) ? NULL : &error_tenant_mismatch;
}

static const struct error *redeem(struct vault *vault, const cJSON *flow)
{
    const struct keyring *keys = vault->broker->vault_keys;
    struct arena *arena = vault->db.arena;
    const char *attempt_text =
        keyring_open(keys, arena,
                     BOUND_TO("attempt", json_get_text(flow, "id"), vault->user_id, vault->tenant,
                              vault->provider->name),
                     json_get_text(flow, "sealed_attempt"));
    struct secret code = {keyring_open(keys, arena,
                                       BOUND_TO("code", json_get_text(flow, "flow_id_digest")),
                                       json_get_text(flow, "sealed_code"))};
    struct oauth_attempt attempt;
    struct oauth_session session;
    struct oauth_tokens tokens;
    const cJSON *json;

    if (!attempt_text || !code.reveal)
        return error_because(arena, &error_unavailable, "the flow does not open");
    TRY(json_parse_object(arena, str_of(attempt_text), &json));
    attempt = oauth_attempt_from_json(json);
    TRY(oauth_begin(&vault->broker->documents, arena, &vault->provider->client, &session));
    TRY(oauth_redeem_code(&session, &attempt, code, &tokens));
    if (vault->provider->tied_to) {
        TRY(oauth_identify(&session, &attempt, &tokens, &json));
        TRY(check_grantor(vault, flow, json));
    }
    if (!tokens.refresh_token.reveal)
        LOG(LOG_WARN,
            "the provider sent no refresh token, so this user will soon have to connect again",
            LOG_TEXT("provider", vault->provider->name));
    return vault_store(vault, &tokens);
}

static const struct error *explain_callback(struct arena *arena, const char *code)
{
    return error_because(arena,
                         text_equal(code, error_unavailable.code) ? &error_unavailable
                                                                  : &error_provider_said_no,
                         "the provider said %s", code);
}

/* A refusal or an outage at the provider is an outcome, not an error: sign-in goes on without. */
static const struct error *finish(struct vault *vault, const cJSON *flow, const char **outcome)
{
    const char *callback_error = json_get_text(flow, "callback_error");
    const struct error *error;

    *outcome = "denied";
    if (text_equal(callback_error, "access_denied")) {
        metric_add(&collections, LIST(vault->provider->name, "denied"), 1);
        return NULL;
    }
    error =
        counted(vault->provider, callback_error ? explain_callback(vault->db.arena, callback_error)
                                                : redeem(vault, flow));
    if (error_is(error, &error_user_mismatch) || error_is(error, &error_tenant_mismatch))
        return error;
    if (error)
        log_failure(LOG_WARN, "could not collect a grant", error);
    *outcome = error ? "failed" : "connected";
    return NULL;
}

const struct error *flows_confirm(struct request *req)
{
    static const char sql[] =
        "DELETE FROM broker.flows WHERE flow_id_digest = $1 AND expires_at > now()"
        " RETURNING id, flow_id_digest, user_id, subject, tenant, provider, endpoint,"
        " authorization_id, sealed_attempt, sealed_code, callback_error";
    struct db db = database(req);
    const PGresult *rows;
    const char *outcome;
    struct vault vault;
    const cJSON *body;
    const cJSON *flow;

    TRY(peer_read(req, LIST("flow_id", "user_id"), &body));
    TRY(db_query_row(&db, sql, SQL_ARGS(digest_of_member(req->arena, body, "flow_id")),
                     &error_flow_expired, &rows));
    flow = row_as_json(req->arena, rows, 0);
    TRY(vault_for_request(req, flow, &vault));
    if (!text_equal(vault.user_id, json_get_text(body, "user_id")))
        return counted(vault.provider, &error_user_mismatch);
    TRY(finish(&vault, flow, &outcome));
    request_note(req, LOG_TEXT("outcome", outcome));
    return respond_json(req, 200,
                        JSON(req->arena, J_TEXT("outcome", outcome), J_TEXT("tenant", vault.tenant),
                             J_TEXT("provider", vault.provider->name),
                             J_TEXT("authorization", json_get_text(flow, "authorization_id"))));
}
