/* A call that waits holds a thread. So it needs a place, and a replica has only so many, in all and
 * for each user. */
#pragma once

#include "services/gateway/tools/call.h"

struct waiting_place;

/* NULL if there is none: then do not wait. It takes one of the threads that backends share too. */
struct waiting_place *waiting_enter(const struct request *req,
                                    const struct caller *caller) MUST_CHECK;
/* Takes no such thread: for a request that has one, is on another listener, or will free one. */
struct waiting_place *waiting_enter_aside(const struct caller *caller) MUST_CHECK;
/* Accepts NULL. */
void waiting_leave(struct waiting_place *place);

/* When a call stops waiting for its user to finish at a link. */
int64_t waiting_link_deadline(const struct call *call);

/* False if the pause would pass the deadline, or as soon as the service drains. */
bool waiting_pause(int64_t ms, int64_t deadline_ms) MUST_CHECK;
