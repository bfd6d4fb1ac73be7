/* The caller's grants, as the broker holds them and this replica caches them. */
#pragma once

#include "services/gateway/tools/call.h"

struct grant {
    struct secret access_token; /* missing if the user must connect their account */
    int64_t version;
    bool is_fresh; /* the provider issued it while the broker was being asked */
};

/* Both refuse with error_invalid_token, having ended the connection, if the provider is tied and
 * has turned the user away since they signed in. */
const struct error *grants_get(const struct call *call, const struct provider *provider,
                               struct grant *out) MUST_CHECK;
/* After a backend has refused the access token of that version: gets one that is newer. */
const struct error *grants_replace(const struct call *call, const struct provider *provider,
                                   int64_t rejected_version, struct grant *out) MUST_CHECK;

/* Fails the call with the authorization link. If the user is at that link already, it waits for
 * them, and then fails with failure_call_again. */
const struct error *grants_demand(struct call *call, const struct provider *provider) MUST_CHECK;
