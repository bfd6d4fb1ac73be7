/* What came of a flow that a user source's own verifier confirmed, as the broker tells it:
 * {id, user_id, subject, tenant, provider, endpoint, authorization?, outcome}. */
#pragma once

#include "services/user-verifier/verifier.h"

/* Under 30 s, the shortest of the usual timeouts at an ingress. */
#define CONFIRMATION_MAX_WAIT_SECONDS 25

/* With a `source`, another source's confirmation is as good as missing. */
const struct error *confirmation_find(struct request *req, const char *id,
                                      const struct user_source *source,
                                      const cJSON **out) MUST_CHECK;

bool confirmation_is_pending(const cJSON *confirmation);

/* Looks again until it is no longer pending, or for `seconds`. Each wait holds a thread, so it ends
 * early if too many are waiting or the service is draining. */
const struct error *confirmation_await(struct request *req, int64_t seconds,
                                       const cJSON **confirmation) MUST_CHECK;

/* Holds the request for a moment, within the same bounds, to slow a caller that asks in a loop. */
void confirmation_hold_back(struct request *req);

/* Where the browser goes on from it. */
const char *confirmation_path(struct request *req, const char *id);

void confirmation_declare_metrics(void);
