#pragma once

#include "services/gateway/tools/call.h"

/* Sets the call's outcome; one that has failed already is only recorded. What it returns instead is
 * for the client, not the model: an unknown tool, a missing scope, or a connection that has ended.
 */
const struct error *pipeline_run(struct call *call) MUST_CHECK;

/* For a call that is refused before it can run: it is counted and audited like any other. */
const struct error *pipeline_refuse(struct call *call, const struct error *refusal) NEVER_NULL;

void pipeline_declare_metrics(const struct config *config);
