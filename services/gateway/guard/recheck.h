#pragma once

#include "services/gateway/tools/call.h"

/* A stage, and a step before each retry. A call can wait long for its body, a hook or a token, so
 * just before it is sent, its connection must still be live and no switch set against it. */
const struct error *recheck_before_sending(struct call *call);
