/* Keeps a sixteenth of a listener's threads for saying 503. Without them, callers past its capacity
 * would wait in the kernel's queue, unanswered and unseen. */
#pragma once

#include <stdint.h>

#include "common/base/arena.h"

struct admission;

/* NULL if the arena has failed. */
struct admission *admission_new(struct arena *arena, int threads, int64_t grace_ms);

/* Takes a place for a connection. A burst may wait for one, but only for `grace_ms` in all: from
 * then on the refusal comes at once, until a fifth of the places are free again. */
bool admission_enter(struct admission *admission) MUST_CHECK;
void admission_leave(struct admission *admission);
