#pragma once

#include "services/gateway/tools/call.h"

/* One attempt. Sends the request, and reads the reply or explains the failure. A write is sent
 * once, unless the backend refused its token, which shows that it did not run. */
const struct error *http_backend_call(struct call *call);

/* The failure for a success whose body is of no use. */
const struct error *http_backend_unreadable(const struct call *call, const char *cause) NEVER_NULL;
