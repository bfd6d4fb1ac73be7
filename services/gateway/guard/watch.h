/* Rate limits, concurrency, loops and repeated violations. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/tools/call.h"

const struct error *watch_start(struct service *service, struct arena *arena,
                                struct gateway *gateway);

/* Stages: before the tool is known, once it is, and just before it is approved and sent. */
const struct error *watch_admit_caller(struct call *call);

const struct error *watch_admit_tool(struct call *call);

const struct error *watch_for_loop(struct call *call);

/* After every call, whatever its outcome. */
void watch_finish(struct call *call, const struct error *error);
