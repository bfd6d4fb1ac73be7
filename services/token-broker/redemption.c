#include "services/token-broker/redemption.h"

#include "common/metrics/metrics.h"
#include "common/oidc/jwt.h"
#include "services/token-broker/places.h"
#include "services/token-broker/revocations.h"
#include "services/token-broker/sessions.h"

const struct error error_user_mismatch = ERROR_KIND(
    403, "user_mismatch", "This was started by a different account, so nothing was connected.");
const struct error error_tenant_mismatch = ERROR_KIND(
    403, "tenant_mismatch",
    "You chose a different organization than your assistant is connected to, so nothing was "
    "connected.");

static const struct error error_provider_said_no =
    ERROR_KIND(502, "provider_error", "The provider sent an error instead of a code.");
static const struct error error_disconnected =
    ERROR_KIND(410, "disconnected", "The user disconnected this account in the meantime.");

static struct metric collections =
    METRIC_COUNTER("tenantgate_grant_collections_total",
                   "Trips to a provider for a grant, by how they ended.", "provider", "outcome");

void redemption_declare_metrics(const struct provider *provider)
{
    metric_declare_each(&collections, provider->name,
                        LIST("ok", "denied", "provider_error", "issuer_mismatch", "user_mismatch",
                             "tenant_mismatch", "code_refused", "invalid_id_token", "disconnected",
                             "unavailable"));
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

const struct error *redemption_count(const struct provider *provider, const struct error *error)
{
    metric_add(&collections, LIST(provider->name, outcome_of(error)), 1);
    return error;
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

static const struct error *store(struct vault *vault, const cJSON *flow,
                                 const struct oauth_tokens *tokens)
{
    bool stored;

    TRY(vault_store(vault, json_get_text(flow, "id"), tokens, &stored));
    if (stored)
        return NULL;
    TRY(revocations_add_unwanted(vault, tokens));
    return &error_disconnected;
}

static const struct error *redeem(struct vault *vault, const cJSON *flow)
{
    const struct keyring *keys = vault->broker->vault_keys;
    struct arena *arena = vault->db.arena;
    const char *attempt_text =
        keyring_open(keys, arena, VAULT_ATTEMPT(vault, json_get_text(flow, "id")),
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
    if (vault->provider->backend)
        TRY(places_take(vault));
    TRY(sessions_begin(vault->broker, arena, vault->provider, &session));
    TRY(oauth_redeem_code(&session, &attempt, code, &tokens));
    if (vault->provider->tied_to) {
        TRY(oauth_identify(&session, &attempt, &tokens, &json));
        TRY(check_grantor(vault, flow, json));
    }
    if (!tokens.refresh_token.reveal)
        LOG(LOG_WARN,
            "the provider sent no refresh token, so this user will soon have to connect again",
            LOG_TEXT("provider", vault->provider->name));
    return store(vault, flow, &tokens);
}

static const struct error *explain_callback(struct arena *arena, const char *code)
{
    return error_because(arena,
                         text_equal(code, error_unavailable.code) ? &error_unavailable
                                                                  : &error_provider_said_no,
                         "the provider said %s", code);
}

static const struct error *run(struct vault *vault, const cJSON *flow, const char **outcome)
{
    const char *callback_error = json_get_text(flow, "callback_error");
    const struct error *error;

    *outcome = "denied";
    if (text_equal(callback_error, "access_denied")) {
        metric_add(&collections, LIST(vault->provider->name, "denied"), 1);
        return NULL;
    }
    error = redemption_count(vault->provider,
                             callback_error ? explain_callback(vault->db.arena, callback_error)
                                            : redeem(vault, flow));
    if (error_is(error, &error_user_mismatch) || error_is(error, &error_tenant_mismatch))
        return error;
    if (error)
        log_failure(LOG_WARN, "could not collect a grant", error);
    *outcome = error ? "failed" : "connected";
    return NULL;
}

const struct error *redemption_run(struct vault *vault, const cJSON *flow, const char **outcome)
{
    static const char sql[] = "DELETE FROM broker.flows WHERE id = $1";
    const struct error *mismatch = run(vault, flow, outcome);
    const struct error *error =
        text_equal(*outcome, "connected")
            ? NULL
            : db_query(&vault->db, sql, SQL_ARGS(json_get_text(flow, "id")), NULL);

    if (error)
        log_failure(LOG_WARN, "leaving a spent flow to expire", error);
    return mismatch;
}
