/* What an upstream may ask of a client: a form or a link for the person, a completion from the
 * model, or the client's roots. */
#pragma once

#include "services/gateway/tools/call.h"

/* Those of a client's capabilities that concern such requests, in a fixed and small form. */
cJSON *asks_relayable(struct arena *arena, const cJSON *capabilities);

/* What the call's upstream is told that the client can do. */
const cJSON *asks_offered(const struct call *call);

/* Checks a request, {method, params}, against the config and the client, and gives what may be
 * passed on, not yet cleaned. Fails with failure_input_unavailable, whose message says why. */
const struct error *asks_vet(struct call *call, const cJSON *request, const cJSON **out) MUST_CHECK;

/* The failure for an upstream which says that it needs these capabilities. */
const struct error *asks_explain_need(struct call *call, const cJSON *required) NEVER_NULL;

/* The same for a question from an upstream of the other era than the client's. */
const struct error *asks_explain_eras(const struct call *call) NEVER_NULL;

/* Whether a browser may be sent there on an upstream's word. */
bool asks_may_link_to(const struct call *call, const char *url);
