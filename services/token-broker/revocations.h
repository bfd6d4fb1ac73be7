/* Revoking tokens at their provider (RFC 7009). They leave the vault first and wait here, so a
 * provider that is down keeps no grant alive. It is asked again, ever more rarely, for a day.
 *
 * An outcome is one of:
 *     revoked      all of the tokens are
 *     expiring     the refresh token is, but the access token must run out by itself
 *     unsupported  the provider has no revocation endpoint, or is no longer in the config
 *     refused      it will not revoke them
 *     pending      it did not answer, and will be asked again */
#pragma once

#include "services/token-broker/vault.h"

struct revocation {
    const char *user_id;
    const char *tenant;
    const char *tenant_claim;
    const struct provider *provider;
    struct oauth_tokens tokens;
};

/* Sets an id for revocations_attempt, which has a few seconds before the retries begin. */
const struct error *revocations_add(const struct broker *broker, struct db *db,
                                    struct revocation revocation, const char **id) MUST_CHECK;

/* For tokens that arrived after their grant was disconnected. */
const struct error *revocations_add_unwanted(struct vault *vault,
                                             const struct oauth_tokens *tokens) MUST_CHECK;

/* {id} -> {outcome}. The first attempt, for a person who is waiting to hear. */
const struct error *revocations_attempt(struct request *req);

/* Task steps, whose context is the broker. MCP servers' providers have their own, so that one which
 * hangs holds up none of the operator's. */
const struct error *revocations_retry(void *context, struct arena *arena);
const struct error *revocations_retry_upstreams(void *context, struct arena *arena);

void revocations_declare_metrics(const struct provider *provider);
