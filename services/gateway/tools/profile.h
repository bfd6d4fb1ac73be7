/* What a backend says about the caller, such as its answer to GET /api/me. */
#pragma once

#include "services/gateway/tools/call.h"

/* Asks with the backend's usual credential, unless this replica has a recent answer. It can fail as
 * a tool would, with the authorization link too. */
const struct error *profile_get(struct call *call, const struct backend *backend,
                                const cJSON **out) MUST_CHECK;
