/* On an endpoint with a picker, the caller's tenants are those that a backend's profile lists. */
#pragma once

#include "services/gateway/tools/call.h"

/* [{"id", "label"}], in the profile's order. */
const struct error *tenants_list(struct call *call, const cJSON **out) MUST_CHECK;

/* A stage. The backend may trust a bound tenant, so someone who has left it must be stopped here.
 */
const struct error *tenants_check_membership(struct call *call);
