/* The end of a flow, once its user is confirmed: its code becomes a grant. */
#pragma once

#include "services/token-broker/vault.h"

extern const struct error error_user_mismatch;
extern const struct error error_tenant_mismatch;

/* For a flow that has been spent (see flows.h), which it deletes.
 *
 * Sets `outcome` to connected, denied or failed. A refusal or an outage at the provider is an
 * outcome, since sign-in goes on without the grant. The only errors are the two above, for a tied
 * provider at which another account or organization answered. */
const struct error *redemption_run(struct vault *vault, const cJSON *flow,
                                   const char **outcome) MUST_CHECK;

/* Counts a flow that ends with `error`, and passes that on. */
const struct error *redemption_count(const struct provider *provider, const struct error *error);

void redemption_declare_metrics(const struct provider *provider);
