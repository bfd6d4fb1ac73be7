/* One attempt at one job, from the claim to the recorded outcome. */
#pragma once

#include "services/job-worker/doorbell.h"
#include "services/job-worker/leases.h"

struct worker {
    struct db_pool *pool;
    struct leases *leases;
    struct doorbell *doorbell;
    int lease_seconds;
    int max_attempts;
};

/* A task's step, whose context is the worker: waits for the doorbell, and runs a job if one is due.
 * A drain lets the step finish. */
const struct error *runner_step(void *context, struct arena *arena) MUST_CHECK;

void runner_declare_metrics(int threads);
