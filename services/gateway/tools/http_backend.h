#pragma once

#include "services/gateway/tools/call.h"

/* One attempt. Sends the request, and turns the reply into a result or a failure. A write is sent
 * once, unless the backend refused its token, which shows that it did not run. */
const struct error *http_backend_call(struct call *call);
