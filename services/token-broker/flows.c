#include "services/token-broker/flows.h"

#include "common/http/peer.h"
#include "services/token-broker/places.h"
#include "services/token-broker/redemption.h"
#include "services/token-broker/registrations.h"
#include "services/token-broker/sessions.h"
#include "services/token-broker/terms.h"

const struct error error_flow_expired =
    ERROR_KIND(410, "flow_expired",
               "This step has expired or was already used. Start again from your assistant.");
static const struct error error_issuer_mismatch = ERROR_KIND(
    400, "issuer_mismatch", "The reply did not come from the provider that we sent you to.");

static const struct error *begin_session(struct vault *vault, struct oauth_session *out)
{
    if (vault->provider->registration.url) {
        TRY(places_take(vault));
        TRY(registrations_review(vault->broker, &vault->db, &vault->provider));
    }
    return sessions_begin(vault->broker, vault->db.arena, vault->provider, out);
}

const struct error *flows_start(struct request *req)
{
    /* Only a user's newest flows are kept, which bounds the table. */
    static const char sql[] =
        "WITH oldest AS (DELETE FROM broker.flows WHERE id IN"
        " (SELECT id FROM broker.flows WHERE user_id = $3"
        "  ORDER BY expires_at DESC OFFSET 20 FOR UPDATE SKIP LOCKED))"
        " INSERT INTO broker.flows (id, state_digest, user_id, subject, tenant, provider, endpoint,"
        " terms, authorization_id, sealed_attempt, expires_at)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, now() + $11 * interval '1 second')";
    const struct broker *broker = broker_of(req);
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
    error = begin_session(&vault, &session);
    if (error)
        return redemption_count(vault.provider, error);
    sealed = keyring_seal(broker->vault_keys, arena, VAULT_ATTEMPT(&vault, id),
                          json_print(arena, oauth_attempt_to_json(arena, &attempt)));
    TRY(db_query(&vault.db, sql,
                 SQL_ARGS(id, secret_digest(arena, attempt.state), vault.user_id,
                          json_get_text(body, "subject"), vault.tenant, vault.provider->name,
                          json_get_text(body, "endpoint"), terms_now(req, body),
                          json_get_text(body, "authorization"), sealed,
                          text_from_int(arena, broker->config->seconds.flow)),
                 NULL));
    return respond_json(req, 200,
                        JSON(arena, J_TEXT("url", oauth_authorize_url(&session, &attempt, NULL))));
}

/* If the provider cannot be asked whether it sends `iss`, its code could not be redeemed either. */
static const struct error *judge_callback(struct request *req, const struct provider *provider,
                                          const cJSON *body, const char **problem)
{
    const struct issuer *issuer = &provider->client.issuer;
    const struct broker *broker = broker_of(req);
    struct issuer_metadata metadata;

    *problem = "temporarily_unavailable";
    if (issuer_discover(&broker->documents, req->arena, issuer, &metadata))
        return NULL;
    if (!issuer_sent_callback(issuer, &metadata, json_get_text(body, "iss")))
        return redemption_count(provider, &error_issuer_mismatch);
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
    const struct broker *broker = broker_of(req);
    struct arena *arena = req->arena;
    struct secret flow_id = secret_new(arena, "");
    const char *flow_digest = secret_digest(arena, flow_id);
    const struct provider *provider;
    struct db db = database_for(req);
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
                     SQL_ARGS(secret_digest(arena, (struct secret){json_get_text(body, "state")}),
                              provider->name, flow_digest, sealed_code, problem),
                     &error_flow_expired, NULL));
    return respond_json(req, 200, JSON(arena, J_TEXT("flow_id", flow_id.reveal)));
}

const char *flows_id_digest(struct request *req, const cJSON *body)
{
    return secret_digest(req->arena, (struct secret){json_get_text(body, "flow_id")});
}

const struct error *flows_find(struct request *req, const cJSON *body, struct flow *out)
{
    static const char sql[] =
        "SELECT id, flow_id_digest, user_id, subject, tenant, provider, endpoint, terms,"
        " authorization_id, sealed_attempt, sealed_code, callback_error"
        " FROM broker.flows WHERE flow_id_digest = $1 AND expires_at > now()";
    struct db db = database_for(req);
    const PGresult *rows;

    TRY(db_query_row(&db, sql, SQL_ARGS(flows_id_digest(req, body)), &error_flow_expired, &rows));
    out->row = row_as_json(req->arena, rows, 0);
    TRY(terms_check(req, out->row, &error_flow_expired, &out->source));
    return vault_for_request(req, out->row, &out->vault);
}

const struct error *flows_destroy(struct flow *flow)
{
    static const char sql[] =
        "DELETE FROM broker.flows WHERE id = $1 AND flow_id_digest IS NOT NULL";

    return db_query_row(&flow->vault.db, sql, SQL_ARGS(json_get_text(flow->row, "id")),
                        &error_flow_expired, NULL);
}

const struct error *flows_show(struct request *req)
{
    const cJSON *body;
    struct flow flow;

    TRY(peer_read(req, LIST("flow_id"), &body));
    TRY(flows_find(req, body, &flow));
    return respond_json(req, 200,
                        JSON(req->arena, J_TEXT("endpoint", json_get_text(flow.row, "endpoint"))));
}

const struct error *flows_confirm(struct request *req)
{
    const char *outcome;
    const cJSON *body;
    struct flow flow;

    TRY(peer_read(req, LIST("flow_id", "user_id"), &body));
    TRY(flows_find(req, body, &flow));
    /* Only a user-verifier with an older config asks this, during a roll-out. */
    if (flow.source->verifier.url)
        return error_because(req->arena, &error_unavailable,
                             "only the verifier of the user source %s may confirm this flow",
                             flow.source->name);
    if (!text_equal(flow.vault.user_id, json_get_text(body, "user_id"))) {
        TRY(flows_destroy(&flow));
        return redemption_count(flow.vault.provider, &error_user_mismatch);
    }
    TRY(db_query_row(&flow.vault.db, FLOWS_SPEND, SQL_ARGS(json_get_text(flow.row, "id")),
                     &error_flow_expired, NULL));
    TRY(redemption_run(&flow.vault, flow.row, &outcome));
    request_note(req, LOG_TEXT("outcome", outcome));
    return respond_json(req, 200,
                        JSON(req->arena, J_TEXT("outcome", outcome),
                             J_TEXT("tenant", flow.vault.tenant),
                             J_TEXT("provider", flow.vault.provider->name),
                             J_TEXT("authorization", json_get_text(flow.row, "authorization_id"))));
}
