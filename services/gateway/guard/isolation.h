/* Keeps one backend's trouble to its own calls: a cap on those under way, and a circuit breaker. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/tools/call.h"

/* The public listener must have been asked for, since the caps derive from its threads. */
const struct error *isolation_start(struct service *service, struct arena *arena,
                                    struct gateway *gateway);

/* A stage. Takes one of the backend's places, unless it has none or its circuit is open. */
const struct error *isolation_admit(struct call *call);

/* After every call's stages. Gives back any place, and tells the breaker how the backend did. */
void isolation_leave(struct call *call, const struct error *error);
