#pragma once

#include "services/gateway/tools/call.h"

/* Sets the call's outcome; one that has failed already is only recorded. What it returns instead is
 * for the client, not the model: an unknown tool, a missing scope, or a connection that has ended.
 */
const struct error *pipeline_run(struct call *call) MUST_CHECK;

void pipeline_declare_metrics(const struct config *config);
