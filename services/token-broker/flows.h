/* Collecting a grant. The flow id is minted only at the callback, and only the browser that made
 * the callback learns it. Were it known earlier, whoever started a flow could let a victim consent
 * at the provider and then confirm the flow himself. */
#pragma once

#include "services/token-broker/vault.h"

extern const struct error error_flow_expired;

/* {user_id, subject, tenant, provider, endpoint, authorization?} -> {url} */
const struct error *flows_start(struct request *req);

/* {provider, state, code?, error?, iss?} -> {flow_id} */
const struct error *flows_take_callback(struct request *req);

/* {flow_id} -> {endpoint} */
const struct error *flows_show(struct request *req);

/* {flow_id, user_id} -> {outcome: connected | denied | failed, tenant, provider, authorization?}
 * The flow is destroyed, whether the user is its own or not. For a user source that has its own
 * verifier, see confirmations.h. */
const struct error *flows_confirm(struct request *req);

/* A flow that is back from its provider. It no longer changes, until it is destroyed. */
struct flow {
    const cJSON *row;
    const struct user_source *source;
    struct vault vault;
};

/* These two go by the member flow_id of an internal request. */
const char *flows_id_digest(struct request *req, const cJSON *body);
const struct error *flows_find(struct request *req, const cJSON *body, struct flow *out) MUST_CHECK;

/* SQL that spends the flow $1: nothing finds it any more, but it stays while its code is redeemed,
 * so that a disconnection can still delete it. */
#define FLOWS_SPEND                                                      \
    "UPDATE broker.flows SET flow_id_digest = NULL, sealed_code = NULL," \
    " expires_at = greatest(expires_at, now() + interval '1 minute')"    \
    " WHERE id = $1 AND flow_id_digest IS NOT NULL"

/* Of any requests that try to destroy or spend a flow, one succeeds, and the rest get
 * error_flow_expired. */
const struct error *flows_destroy(struct flow *flow) MUST_CHECK;
