/* What the admin API has set: kill switches, suspensions and tenants' policies. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/tools/call.h"

const struct error *controls_start(struct service *service, struct arena *arena,
                                   struct gateway *gateway);

/* Stages: before the tool is known, and once it is. */
const struct error *controls_check_caller(struct call *call);

const struct error *controls_check_tool(struct call *call);

/* Whether a switch covers the call's tool or its backend. It marks nothing. */
bool controls_tool_is_off(const struct call *call);

/* Whether the caller's tenant allows only reads. It reads only memory. */
bool controls_only_read(const struct request *req, const struct caller *caller);

/* Refuses, in words for the consent page, a person who may not connect this client in this tenant.
 */
const struct error *controls_admit_connection(struct request *req, const struct caller *caller);

/* Suspends the caller's connection on every replica, until an admin or its user lifts or ends it.
 */
const struct error *controls_suspend_connection(struct request *req, const struct caller *caller,
                                                const char *reason);
