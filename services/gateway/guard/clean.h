/* What is taken out of a backend's words before a model reads them. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/tools/call.h"

/* After any call. Cleans call->reply.json and call->details. */
const struct error *clean_reply(struct call *call, const struct error *error);
