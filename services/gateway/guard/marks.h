/* What the guardrails did to a call, for metrics and for its audit record. */
#pragma once

#include "services/gateway/tools/call.h"

/* `layer` and `action` are metric labels, so they come from the code: ("rules", "denied").
 * `detail`, such as a rule's name, goes only to the audit log, and may be NULL. */
void mark(struct call *call, const char *layer, const char *action, const char *detail);

/* The same for something that the agent should not have tried, which counts towards suspension. */
void mark_violation(struct call *call, const char *layer, const char *action, const char *detail);
