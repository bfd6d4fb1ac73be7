/* Checks an upstream that may show each user something else. The gateway has no credential of its
 * own there, so it does that during users' calls, and keeps each result for that user alone. */
#pragma once

#include "services/gateway/tools/call.h"
#include "services/gateway/upstream/drift_check.h"

struct user_checks;

/* NULL when out of memory. */
struct user_checks *user_checks_new(struct arena *arena, const struct checked *upstream,
                                    struct cache *results);

/* Runs a check if one is due, or waits for the caller's that is under way. Refuses the call if that
 * fails, or if the caller's list lacks the item. */
const struct error *user_checks_admit(struct user_checks *checks, struct call *call,
                                      const struct pinned *item) MUST_CHECK;

void user_checks_notice(struct user_checks *checks, const struct caller *caller);
