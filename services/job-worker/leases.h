/* Renews the leases of this process's jobs, and publishes their progress. It has a thread and a
 * connection of its own, so that a slow report cannot cost its job. */
#pragma once

#include <stdatomic.h>

#include "services/job-worker/queue.h"

struct leases;

struct lease {
    atomic_int progress; /* in percent */
    /* The job was cancelled or taken over. The work may as well stop, though it is the fence that
     * makes going on harmless. */
    atomic_bool lost;

    const struct claim *claim;
    int64_t renewed_ms;
    struct lease *next;
};

/* The thread ends with the arena, and so outlasts a drain, during which jobs are still finishing.
 */
const struct error *leases_start(struct arena *arena, int lease_seconds,
                                 struct leases **out) MUST_CHECK;

/* The lease and the claim must stay where they are until leases_release. */
void leases_hold(struct leases *leases, struct lease *lease, const struct claim *claim);
void leases_release(struct leases *leases, struct lease *lease);
