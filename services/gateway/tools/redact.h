#pragma once

#include "services/gateway/tools/call.h"

/* JSON text without the credential that the call carried, which debugging endpoints and error
 * bodies like to echo. No setting turns this off. Returns `json` itself if it is not there. */
const char *redact_credential(struct call *call, const char *json);
