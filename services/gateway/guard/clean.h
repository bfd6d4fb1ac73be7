/* What is taken out of a backend's words before a model reads them. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/tools/call.h"

/* After any call that was sent. Cleans call->reply.json, or call->details if the call failed, and
 * flags or blocks what is suspect. Returns the call's outcome. */
const struct error *clean_reply(struct call *call, const struct error *error);

/* For what an upstream sends beside its result: a cleaned copy, or NULL if it is blocked. */
const cJSON *clean_aside(struct call *call, const cJSON *value);
