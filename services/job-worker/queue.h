/* The job queue in Postgres. A claim takes a lease and starts a new attempt, and every later change
 * names that attempt. So a worker that was taken for dead and comes back can change nothing. */
#pragma once

#include "common/store/db.h"

/* Another attempt has begun, or the job is cancelled or gone. */
extern const struct error error_claim_lost;

struct claim {
    struct db db; /* in the scope of the job's workspace: the worker's only way to tenant data */
    const char *workspace_id;
    const char *job_id;
    const char *request_id;
    const char *trace_id; /* may be NULL */
    int64_t attempt;
    int lease_seconds;
};

/* out->job_id is NULL if no job is due. */
const struct error *queue_claim(struct db_pool *pool, struct arena *arena, int lease_seconds,
                                struct claim *out) MUST_CHECK;

const struct error *queue_renew(struct claim *claim, int progress_percent) MUST_CHECK;

/* Each of these ends the attempt. The code and message of `reason` are shown to the user. */
const struct error *queue_complete(struct claim *claim, const char *result) MUST_CHECK;
const struct error *queue_fail(struct claim *claim, const struct error *reason) MUST_CHECK;
const struct error *queue_retry(struct claim *claim, int64_t after_seconds) MUST_CHECK;

/* Old reports and abandoned loads. One batch, so that no transaction is long. */
const struct error *queue_delete_expired(struct db_pool *pool, struct arena *arena,
                                         bool *more) MUST_CHECK;
