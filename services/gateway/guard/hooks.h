/* The operator's webhooks. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/tools/call.h"

const struct error *hooks_start(struct service *service, struct arena *arena,
                                struct gateway *gateway);

/* Clears visible[i] for each of the endpoint's `tools` that an access hook withholds from the
 * caller. */
const struct error *hooks_filter(struct call *call, const struct tool *tools, size_t count,
                                 bool *visible);

/* A stage. It may replace call->arguments. */
const struct error *hooks_before(struct call *call);

/* After any call that was sent. It may replace call->reply.json, or the error. */
const struct error *hooks_after(struct call *call, const struct error *error);

/* Whether a post hook will judge the call's result. */
bool hooks_judge_result(const struct call *call);
