/* Compares what upstreams define with what the lock pins, and quarantines what has changed. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/tools/call.h"

const struct error *drift_start(struct service *service, struct arena *arena,
                                struct gateway *gateway);

/* A stage. Refuses what is quarantined, and what a shared upstream no longer lists. */
const struct error *drift_admit(struct call *call);

/* A stage, once the call has its credential. Checks a per-user upstream, if that is due. */
const struct error *drift_recheck(struct call *call);

/* The upstream has told this caller that a list changed. Returns at once. */
void drift_notice(const struct gateway *gateway, const struct backend *backend,
                  const struct caller *caller);

/* Whether it is left out of lists. */
bool drift_hides(const struct gateway *gateway, const struct tool *tool);

/* Changes whenever drift_hides() would answer otherwise for something of the backend's. */
uint64_t drift_generation(const struct gateway *gateway, const struct backend *backend);
