#pragma once

#include "services/gateway/tools/call.h"

/* Sets the call's outcome. What it returns instead is for the client, not the model: an unknown
 * tool, a missing scope, or a connection that has ended. */
const struct error *pipeline_run(struct call *call) MUST_CHECK;

/* The result of a call that succeeded, as a tree. */
const struct error *pipeline_parse_result(const struct call *call, const cJSON **out) MUST_CHECK;

void pipeline_declare_metrics(const struct config *config);
