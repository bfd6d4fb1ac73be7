/* Keeps one backend's trouble to its own calls: a cap on those under way, and a circuit breaker. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/tools/call.h"

/* The public listener must have been asked for, since the caps derive from its threads. */
const struct error *isolation_start(struct service *service, struct arena *arena,
                                    struct gateway *gateway);

/* A stage. Takes one of the backend's places, unless it has none or its circuit is open. */
const struct error *isolation_admit(struct call *call);

/* For a request that keeps its thread and calls no backend: takes it from those that backends
 * share, so that the two together leave some for the rest. False if none is left. */
bool isolation_take_thread(struct isolation *isolation);
void isolation_give_thread(struct isolation *isolation);

/* After every call's stages. Gives back any place, and tells the breaker how the backend did. */
void isolation_leave(struct call *call, const struct error *error);
