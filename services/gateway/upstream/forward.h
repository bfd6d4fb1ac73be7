#pragma once

#include "services/gateway/tools/call.h"

/* Sends the call to its upstream, relays what comes before the response, and reads that into
 * call->reply or explains the failure. A write is sent once, unless the upstream refused its token
 * or its session, which shows that it did not run. */
const struct error *forward_call(struct call *call);
