#include "common/http/peer.h"
#include "services/token-broker/broker.h"
#include "services/token-broker/confirmations.h"
#include "services/token-broker/flows.h"
#include "services/token-broker/grants.h"
#include "services/token-broker/links.h"
#include "services/token-broker/revocations.h"
#include "services/token-broker/tokens.h"

static const struct error *gateway_only(struct request *req)
{
    return peer_guard(req, broker_of(req)->gateway_key);
}

static const struct error *verifier_only(struct request *req)
{
    return peer_guard(req, broker_of(req)->verifier_key);
}

/* The gateway can fetch a token but not confirm a flow; the verifier, the other way round. */
const struct route broker_routes[] = {
    {"POST", "/internal/tokens", gateway_only, tokens_fetch, NULL},
    {"POST", "/internal/links", gateway_only, links_create, NULL},
    {"POST", "/internal/grants/list", gateway_only, grants_list, NULL},
    {"POST", "/internal/grants/disconnect", gateway_only, grants_disconnect, NULL},
    {"POST", "/internal/grants/erase", gateway_only, grants_erase, NULL},
    {"POST", "/internal/revocations/attempt", gateway_only, revocations_attempt, NULL},

    {"POST", "/internal/links/show", verifier_only, links_show, NULL},
    {"POST", "/internal/grants/check", verifier_only, tokens_check_grant, NULL},
    {"POST", "/internal/flows", verifier_only, flows_start, NULL},
    {"POST", "/internal/flows/callback", verifier_only, flows_take_callback, NULL},
    {"POST", "/internal/flows/show", verifier_only, flows_show, NULL},
    {"POST", "/internal/flows/confirm", verifier_only, flows_confirm, NULL},
    {"POST", "/internal/confirmations", verifier_only, confirmations_create, NULL},
    {"POST", "/internal/confirmations/show", verifier_only, confirmations_show, NULL},
    {0},
};
