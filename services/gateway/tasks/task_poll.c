#include "services/gateway/tasks/task_poll.h"

#include "common/mcp/protocol.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/pipeline.h"
#include "services/gateway/tools/result.h"
#include "services/gateway/tools/waiting.h"

#define FIRST_PAUSE_MS 250
#define MIN_POLL_MS 500

static struct db database(const struct task_poll *poll)
{
    return (struct db){.pool = gateway_of(poll->req)->pool, .arena = poll->arena};
}

const struct error *task_poll_lost(const struct task_poll *poll)
{
    return error_say(poll->arena, &mcp_invalid_params,
                     "This server no longer runs %s as a task, so it cannot follow this one. "
                     "The job was started, and its id is %s.",
                     poll->task.tool, poll->task.job_id);
}

static const struct error *load(struct task_poll *poll, const char *id)
{
    struct db db = database(poll);
    const struct tool *tool;

    TRY(task_store_find(&db, poll->caller, id, &poll->task));
    tool = catalog_find(gateway_of(poll->req)->catalog, poll->caller->endpoint, poll->task.tool);
    /* Under another backend, the same name and id would be somebody else's job. */
    if (!tool || !tool->job || !text_equal(tool->backend->name, poll->task.backend))
        return task_poll_lost(poll);
    poll->job = tool->job;
    return NULL;
}

const struct error *task_open(struct request *req, const struct caller *caller, const char *id,
                              struct task_poll *out)
{
    *out = (struct task_poll){
        .req = req, .arena = req->arena, .caller = caller, .deadline_ms = call_deadline(req)};
    return load(out, id);
}

/* The reader takes this for the outcome of the starting call, and must not start the job again. */
static void fail(struct task_poll *poll, const struct error *failure)
{
    poll->call.failure = error_say(
        poll->arena, failure, "The job was started, and its id is %s. Calling %s for it failed: %s",
        poll->task.job_id, poll->call.name, failure_reason(poll->arena, failure));
    poll->status = NULL;
    poll->message = poll->call.failure->message;
}

static const struct error *call_companion(struct task_poll *poll, enum job_role role)
{
    const struct job_companion *companion = &poll->job->companions[role];
    const cJSON *carried;
    cJSON *id;

    if (json_parse_within(poll->arena, str_of(poll->task.job_id), JSON_DEFAULT_LIMITS, &id) ||
        json_parse_object(poll->arena, str_of(poll->task.arguments), &carried))
        return error_because(poll->arena, &error_unavailable, "a task's row cannot be read");
    poll->call = (struct call){
        .req = poll->req,
        .arena = poll->arena,
        .caller = poll->caller,
        .name = companion->tool->name,
        .is_for_task = true,
        .arguments = job_arguments(companion, poll->arena, id, carried),
        .deadline_ms = poll->deadline_ms,
        .is_counted = poll->is_counted[role],
    };
    TRY(pipeline_run(&poll->call));
    poll->is_counted[role] = poll->call.is_counted;
    if (poll->call.failure)
        fail(poll, poll->call.failure);
    return NULL;
}

/* `state` is the task's own if it has ended or the call fails, and otherwise the job's. */
static const struct error *ask_state(struct task_poll *poll, enum job_state *state)
{
    const struct error *unreadable;
    enum job_state reported;

    *state = poll->task.state;
    TRY(call_companion(poll, JOB_STATUS));
    if (poll->call.failure)
        return NULL;
    unreadable = result_parse_whole(&poll->call, &poll->status);
    if (unreadable) {
        fail(poll, unreadable);
        return NULL;
    }
    reported = job_read_state(poll->job, poll->arena, poll->status);
    if (*state == JOB_WORKING)
        *state = reported;
    poll->message =
        *state == reported ? job_read_message(poll->job, poll->arena, poll->status) : NULL;
    return NULL;
}

static const struct error *move_to(struct task_poll *poll, enum job_state state)
{
    struct db db = database(poll);

    return poll->task.state == state ? NULL : task_store_end(&db, &poll->task, state);
}

const struct error *task_poll_status(struct task_poll *poll)
{
    enum job_state state;

    TRY(ask_state(poll, &state));
    return move_to(poll, state);
}

const struct error *task_poll_result(struct task_poll *poll)
{
    const struct job_companion *companions = poll->job->companions;
    enum job_state state;

    TRY(ask_state(poll, &state));
    if (poll->status && state == JOB_COMPLETED &&
        companions[JOB_RESULT].tool != companions[JOB_STATUS].tool)
        TRY(call_companion(poll, JOB_RESULT));
    if (poll->call.failure)
        return NULL;
    TRY(move_to(poll, state));
    /* Another request ended the task first, in another way. That can happen only once. */
    return poll->task.state == state ? NULL : task_poll_result(poll);
}

bool task_poll_was_refused(const struct task_poll *poll)
{
    return poll->call.failure && !failure_is_retryable(poll->call.failure);
}

static void release_round(void *arena)
{
    arena_free(arena);
}

/* Each round has an arena of its own, so a long wait takes no more memory than a short one. The
 * row is read again, since another replica may have cancelled the task. */
static const struct error *poll_in(struct task_poll *poll, struct arena *round, const char *id)
{
    poll->arena = round;
    TRY(load(poll, id));
    TRY(task_poll_result(poll));
    return error_if_arena_failed(round);
}

static bool pause_for_more(const struct task_poll *poll, int64_t usual_ms)
{
    int64_t asked_ms = poll->call.retry_after_seconds * 1000;

    if (task_poll_was_refused(poll) || (poll->status && poll->task.state != JOB_WORKING))
        return false;
    return waiting_pause(asked_ms > usual_ms ? asked_ms : usual_ms,
                         poll->deadline_ms - MIN_POLL_MS);
}

static const struct error *poll_until_done(struct task_poll *poll, bool may_wait)
{
    int64_t longest_pause_ms = poll->job->poll_seconds * 1000;
    int64_t pause_ms = FIRST_PAUSE_MS;
    const char *id = poll->task.id;

    for (;;) {
        struct arena *round = arena_new(gateway_of(poll->req)->request_memory);
        const struct error *error = round ? poll_in(poll, round, id) : &error_no_memory;

        /* The answer lives in the last round, so the request takes that over. */
        if (error || !may_wait || !pause_for_more(poll, pause_ms))
            return arena_own(poll->req->arena, round, release_round) ? error : &error_no_memory;
        arena_free(round);
        pause_ms = 2 * pause_ms < longest_pause_ms ? 2 * pause_ms : longest_pause_ms;
    }
}

const struct error *task_await_result(struct task_poll *poll)
{
    struct waiting_place *place = waiting_enter(poll->req, poll->caller);
    const struct error *error = poll_until_done(poll, place != NULL);

    waiting_leave(place);
    poll->arena = poll->req->arena;
    return error;
}

/* Only a hint: in a reply to a cancellation, "success" need not be the job's state. */
static bool may_have_come_too_late(const struct task_poll *poll)
{
    const cJSON *reply;
    enum job_state state;

    if (poll->call.failure || result_parse_whole(&poll->call, &reply))
        return error_is(poll->call.failure, &failure_conflict);
    state = job_read_state(poll->job, poll->arena, reply);
    return state == JOB_COMPLETED || state == JOB_FAILED;
}

const struct error *task_cancel(struct task_poll *poll)
{
    struct call cancellation;

    if (!poll->job->companions[JOB_CANCEL].tool) {
        poll->message = "The service cannot stop this job, so it may still run to its end.";
        return move_to(poll, JOB_CANCELLED);
    }
    TRY(call_companion(poll, JOB_CANCEL));
    cancellation = poll->call;
    if (may_have_come_too_late(poll)) {
        TRY(task_poll_status(poll));
        if (poll->task.state != JOB_WORKING || poll->call.failure)
            return NULL;
        poll->call = cancellation;
    }
    poll->message = NULL;
    return cancellation.failure ? NULL : move_to(poll, JOB_CANCELLED);
}
