/* Follows a task's job. All that is learned of it comes through the pipeline, as the caller, so the
 * backend decides each time what they may see. Only the job's own state ends a task: an outage or a
 * refusal fails one poll. */
#pragma once

#include "services/gateway/tasks/task_store.h"
#include "services/gateway/tools/call.h"

/* One request's work on one task. */
struct task_poll {
    struct request *req;
    struct arena *arena;
    const struct caller *caller;
    int64_t deadline_ms;
    bool is_counted[JOB_ROLE_COUNT]; /* each tool meets the rate limits once in a request */

    struct task_row task;
    const struct job *job;

    /* The latest call. Unless it has a failure, it holds the status, or the result if fetched. */
    struct call call;
    const cJSON *status; /* the status tool's reply; NULL after a failure */
    const char *message; /* about the task's state; may be NULL */
};

/* As with pipeline_run, what these return is for the client, and the rest is in `call.failure`. */

/* Finds the caller's task, and asks the backend nothing. */
const struct error *task_open(struct request *req, const struct caller *caller, const char *id,
                              struct task_poll *out) MUST_CHECK;

/* Ends the task if its job has ended. With the result, it completes only once that is in hand. */
const struct error *task_poll_status(struct task_poll *poll) MUST_CHECK;
const struct error *task_poll_result(struct task_poll *poll) MUST_CHECK;

/* Polls for the result until there is one, the backend refuses, or the call may wait no longer. */
const struct error *task_await_result(struct task_poll *poll) MUST_CHECK;

/* After a poll that found the job working: calls its cancel tool, if it has one. Unless that fails,
 * the task has then ended. */
const struct error *task_cancel(struct task_poll *poll) MUST_CHECK;

/* Whether the latest call failed in a way that waiting will not mend. */
bool task_poll_was_refused(const struct task_poll *poll);

/* The error for a task whose tool no longer runs as one. */
const struct error *task_poll_lost(const struct task_poll *poll) NEVER_NULL;
