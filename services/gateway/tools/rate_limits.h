/* The config's rate_limits. A call counts under all of the rules or, if one refuses it, under none.
 */
#pragma once

#include "common/store/counters.h"
#include "services/gateway/tools/call.h"

/* Refuses a caller who is known to have reached a limit. It counts nothing, and asks nobody. */
const struct error *rate_limits_check(struct counters *counters, struct call *call) MUST_CHECK;

/* Counts the call, or refuses it. */
const struct error *rate_limits_apply(struct counters *counters, struct call *call) MUST_CHECK;

/* For a call that was refused before rate_limits_apply. It is no tool's. */
void rate_limits_count_refused(struct counters *counters, struct call *call);
