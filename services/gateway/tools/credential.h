/* What the backend is shown: the user's delegated token from the broker, a fixed secret, an
 * assertion, or nothing. The gateway token never goes further than the gateway. */
#pragma once

#include "services/gateway/tools/call.h"

/* A stage. Without a usable grant it fails with the authorization link. */
const struct error *credential_obtain(struct call *call);

/* After the backend has refused a delegated token: gets one that is newer. That may be one which
 * another replica got long ago, and which is dead too. So unless *is_last, it is worth doing again.
 */
const struct error *credential_replace(struct call *call, bool *is_last) MUST_CHECK;

/* Puts it on one attempt's request. */
void credential_attach(struct call *call, struct http_call *request);
