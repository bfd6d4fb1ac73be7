/* Calls that wait for a job to end. Each holds a thread but no database connection: one task asks
 * Postgres about all of them at once. So a wait needs neither Redis nor a particular replica. */
#pragma once

#include "common/service/service.h"
#include "services/report-api/jobs.h"

#define MAX_WAIT_SECONDS 25

struct waiting;

/* Waits may take up half of the listener's `threads`. */
const struct error *waiting_install(struct service *service, struct arena *arena,
                                    struct db_pool *pool, int threads,
                                    struct waiting **out) MUST_CHECK;

/* Returns when the job has ended, the time is up or the service drains. Returns false at once if
 * too many are waiting: in all, in the job's workspace, or for this user. */
bool waiting_for_job(struct waiting *waiting, const char *user_id, const struct job *job,
                     int64_t seconds);
