/* A user's grants, which pages call linked accounts. */
#pragma once

#include "services/gateway/gateway.h"

/* [{id, provider, tenant, tenant_claim, scopes, created_at_ms}] */
const struct error *linked_list(struct request *req, const char *user_id,
                                const cJSON **out) MUST_CHECK;

/* Whether a connection to this endpoint, in this tenant, would use one of those. */
bool linked_serves(const cJSON *grant, const struct endpoint *endpoint, const char *tenant);

/* Deletes the user's grants with these ids, has every replica forget their tokens, and asks their
 * providers to revoke them. Adds {provider, at_provider} to `outcomes` for each that was there: see
 * the broker's revocations.h. */
const struct error *linked_revoke(struct request *req, const char *user_id, const char *const *ids,
                                  cJSON *outcomes) MUST_CHECK;

/* Deletes them all, with their links and flows, and revokes each at its provider. `for_good` is for
 * a user who is being erased: the broker then stores no new one. */
const struct error *linked_revoke_all(struct request *req, const char *user_id,
                                      bool for_good) MUST_CHECK;
