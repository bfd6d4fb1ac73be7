/* Tells workers, through a Redis stream, that there is a job to claim. They poll too, so a lost
 * wake-up only makes a job start later. A thread of its own sends them, so no order waits for
 * Redis, and a burst of orders shares one entry. */
#pragma once

#include "common/service/service.h"

struct wakeup;

/* *out is NULL without REDIS_URL. */
const struct error *wakeup_install(struct service *service, struct arena *arena,
                                   struct wakeup **out) MUST_CHECK;

/* Call it after the job is committed. `wakeup` may be NULL. */
void wakeup_send(struct wakeup *wakeup);
