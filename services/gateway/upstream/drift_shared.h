/* Checks an upstream that is the same for all users: at start, on a timer and on notices. Each has
 * threads of its own, so none can hold up another. */
#pragma once

#include "services/gateway/upstream/drift_check.h"

struct shared_checks;

const struct error *shared_checks_start(struct service *service, struct arena *arena,
                                        const struct checked *upstream,
                                        struct shared_checks **out) MUST_CHECK;

void shared_checks_notice(struct shared_checks *checks);

/* Whether the last check that succeeded did not find it. */
bool shared_checks_miss(const struct shared_checks *checks, const struct pinned *item);

/* For drift.c, since a per-user upstream has the series too. */
void shared_checks_declare_metrics(const struct backend *backend);
