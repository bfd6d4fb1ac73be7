/* The config's rules. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/tools/call.h"

const struct error *rules_start(struct service *service, struct arena *arena,
                                struct gateway *gateway);

/* A stage. */
const struct error *rules_check_call(struct call *call);
