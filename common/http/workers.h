/* civetweb starts all its threads at once and gives them connections in turn, so in time each would
 * hold a stack, a buffer and malloc's cache. Here those that are not needed are kept out of its
 * queue, and give their stacks back. The one that was used last is called first. */
#pragma once

#include "common/base/arena.h"

struct workers;

/* NULL if the arena has failed. */
struct workers *workers_new(struct arena *arena);

/* By a thread that is new or has closed its connection. Returns when it is needed. */
void workers_stand_by(struct workers *workers);

/* By a thread that has been given a connection. Calls another in its place. */
void workers_engage(struct workers *workers);

/* From now on none is kept back, so that civetweb can stop them. */
void workers_dismiss(struct workers *workers);
