/* Grants at rest. Each grant's tokens are sealed to its owner, tenant, provider and terms, so a row
 * that is copied or edited in the database does not open. */
#pragma once

#include "services/token-broker/broker.h"
#include "services/token-broker/reseal.h"

#define VAULT_IDENTITY_COLUMNS \
    "user_id, tenant, tenant_claim, provider, issuer, client_id, resource, scopes, tied_by"

/* One request's access to one grant. */
struct vault {
    const struct broker *broker;
    struct db db;
    const char *user_id;
    const char *tenant; /* these two are "" for none */
    const char *tenant_claim;
    const struct provider *provider;
};

struct grant {
    /* Missing if there is no grant, or if it no longer fits the config or the keyring. */
    struct secret access_token;
    struct secret refresh_token;
    const char *scopes;
    const char *id;
    int64_t version;
    int64_t lease;        /* changes with each renewal; 0 if nobody is refreshing */
    int64_t usable_ms;    /* how much longer the access token may be handed out */
    int64_t failed_at_ms; /* these two are 0 for never */
    int64_t refused_at_ms;
    bool never_expires; /* the provider gave the access token no lifetime */
};

/* From the members user_id, tenant, endpoint and provider of an internal request. Its
 * tenant_claim and resource, if it has them, must be the endpoint's and the provider's. */
const struct error *vault_for_request(struct request *req, const cJSON *body,
                                      struct vault *out) MUST_CHECK;

/* False if an ID token's claims name another tenant. */
bool vault_fits_tenant(const struct vault *vault, const cJSON *claims);

const struct error *vault_read(struct vault *vault, struct grant *out) MUST_CHECK;

/* Turns a flow into a new grant, in place of any before it. If the flow is gone, because its user
 * has disconnected meanwhile, or if they were erased, nothing is stored. */
const struct error *vault_store(struct vault *vault, const char *flow_id,
                                const struct oauth_tokens *tokens, bool *stored) MUST_CHECK;

/* Whether there are tokens at all, even ones that read as missing. */
const struct error *vault_holds_tokens(struct vault *vault, bool *out) MUST_CHECK;

/* Both lists have commas between their ids. */
const struct error *vault_extend_leases(struct db *db, const char *user_ids,
                                        const char *grant_ids) MUST_CHECK;

/* The rest do nothing if the grant has changed since `seen` was read. */

/* Wins the sole right to refresh, until one of the four below. It takes over from `abandoned`, if
 * that is still the grant's lease: see leases.h. */
const struct error *vault_lease(struct vault *vault, const struct grant *seen, int64_t abandoned,
                                bool *won) MUST_CHECK;
const struct error *vault_renew(struct vault *vault, const struct grant *seen,
                                const struct oauth_tokens *tokens, bool *renewed) MUST_CHECK;
const struct error *vault_note_outage(struct vault *vault, const struct grant *seen,
                                      bool answer_was_lost) MUST_CHECK;
/* For a minute it reads as missing, so the user is offered a link. Then it is tried again. */
const struct error *vault_pause(struct vault *vault, const struct grant *seen) MUST_CHECK;
/* A refusal is recorded unless an earlier answer was lost: then the provider may be objecting only
 * to a refresh token that it has replaced, and an outage must sign nobody out. */
const struct error *vault_drop(struct vault *vault, const struct grant *seen,
                               bool refused) MUST_CHECK;

/* What a flow's attempt is sealed to, so that its code goes only to the server that issued it. */
#define VAULT_ATTEMPT(vault, flow_id)                                                        \
    BOUND_TO("attempt", flow_id, (vault)->user_id, (vault)->tenant, (vault)->provider->name, \
             vault_server_of((vault)->db.arena, (vault)->provider))

/* The server that a provider's tokens come from, and may be sent back to. */
const char *vault_server_of(struct arena *arena, const struct provider *provider);

/* The tokens in a row of VAULT_IDENTITY_COLUMNS and sealed_tokens. False if they do not open, or
 * are not from the server and client that the provider, which may be NULL, has now. */
bool vault_open_row(const struct broker *broker, struct arena *arena,
                    const struct provider *provider, const PGresult *rows, size_t row,
                    struct oauth_tokens *out) MUST_CHECK;

extern const struct sealed_table vault_table;
