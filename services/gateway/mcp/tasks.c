#include "services/gateway/mcp/tasks.h"

#include "services/gateway/audit/audit.h"
#include "services/gateway/guard/visibility.h"
#include "services/gateway/mcp/bare_call.h"
#include "services/gateway/mcp/tool_result.h"
#include "services/gateway/tasks/task_poll.h"
#include "services/gateway/tasks/task_start.h"
#include "services/gateway/tools/failures.h"

#define EXTENSION MCP_META("tasks")
#define MAX_POLL_SECONDS 300

static bool endpoint_has_tasks(const struct mcp_message *m)
{
    return catalog_has_jobs(gateway_of(m->req)->catalog, m->caller->endpoint);
}

static bool declares_extension(const struct mcp_message *m)
{
    return json_kind(json_get(json_get(m->capabilities, "extensions"), EXTENSION)) == JSON_OBJECT;
}

static const cJSON *extensions(struct arena *arena)
{
    return JSON(arena, J_VALUE(EXTENSION, json_new_object(arena)));
}

void mcp_tasks_advertise(const struct mcp_message *m, const char *revision, cJSON *capabilities)
{
    if (!endpoint_has_tasks(m))
        return;
    if (text_equal(revision, MCP_MODERN))
        json_add(m->req->arena, capabilities, J_VALUE("extensions", extensions(m->req->arena)));
    if (text_equal(revision, MCP_NEWEST_LEGACY))
        json_add(
            m->req->arena, capabilities,
            J_RAW("tasks", "{\"list\":{},\"cancel\":{},\"requests\":{\"tools\":{\"call\":{}}}}"));
}

const struct error *mcp_tasks_require_capability(struct mcp_message *m)
{
    struct arena *arena = m->req->arena;

    if (!m->is_modern || declares_extension(m) || !endpoint_has_tasks(m))
        return NULL;
    m->error_data = JSON(arena, J_VALUE("requiredCapabilities",
                                        JSON(arena, J_VALUE("extensions", extensions(arena)))));
    return error_say(arena, &mcp_missing_capability,
                     "Declare the extension " EXTENSION " in this request's capabilities.");
}

/* The extension keeps "failed" for JSON-RPC errors: a failed job completes, with a tool error. */
static cJSON *describe(const struct mcp_message *m, const struct task_row *task,
                       const char *message, int64_t poll_seconds)
{
    enum job_state shown = m->is_modern && task->state == JOB_FAILED ? JOB_COMPLETED : task->state;
    cJSON *out =
        JSON(m->req->arena, J_TEXT("taskId", task->id), J_TEXT("status", job_state_name(shown)),
             J_TEXT("statusMessage", message), J_TEXT("createdAt", task->created_at),
             J_TEXT("lastUpdatedAt", task->updated_at),
             J_INT(m->is_modern ? "ttlMs" : "ttl", task->keep_ms));

    if (poll_seconds)
        json_add(m->req->arena, out,
                 J_INT(m->is_modern ? "pollIntervalMs" : "pollInterval", poll_seconds * 1000));
    return out;
}

static cJSON *describe_polled(const struct mcp_message *m, const struct task_poll *poll)
{
    int64_t seconds = poll->call.retry_after_seconds;

    if (seconds < poll->job->poll_seconds)
        seconds = poll->job->poll_seconds;
    return describe(m, &poll->task, poll->message,
                    seconds < MAX_POLL_SECONDS ? seconds : MAX_POLL_SECONDS);
}

/* An endpoint that does not declare tasks must ignore the member (2025-11-25, "Task Support"). */
bool mcp_tasks_is_demanded(const struct mcp_message *m)
{
    return text_equal(m->revision, MCP_NEWEST_LEGACY) &&
           json_kind(json_get(m->params, "task")) > JSON_NULL && endpoint_has_tasks(m);
}

const struct error *mcp_tasks_refuse(const struct call *call)
{
    return error_say(call->arena, &mcp_method_not_found,
                     "%s does not run as a task. Call it without one.", call->name);
}

/* To someone from whom its status or result is hidden, a job's starter is a plain tool. */
static const struct error *can_follow(struct call *call, const struct tool *tool, bool *out)
{
    *out = false;
    if (tool && tool->job)
        TRY(visibility_of(call, tool, out));
    for (enum job_role role = JOB_STATUS; *out && role <= JOB_RESULT; role++)
        TRY(visibility_of(call, tool->job->companions[role].tool, out));
    return NULL;
}

/* It looks with a call of its own. The pipeline will look again, and refuse and mark a hidden tool
 * as it does without a task. */
static const struct error *admit_legacy(struct mcp_message *m, struct call *call, bool *as_task)
{
    struct call look = bare_call_for(m);
    const struct tool *tool;
    bool has_job = false;

    call->failure = visibility_find(&look, call->name, &tool);
    if (!call->failure)
        call->failure = can_follow(&look, tool, &has_job);
    *as_task = call->failure || has_job;
    if (call->failure || !tool)
        return NULL;
    if (json_kind(json_get(m->params, "task")) != JSON_OBJECT)
        return error_say(call->arena, &mcp_invalid_params, "The task must be an object.");
    if (!has_job)
        return mcp_tasks_refuse(call);
    call->failure = task_start_admit(call);
    return call->failure ? tool_result_as_error(m, call) : NULL;
}

const struct error *mcp_tasks_admit(struct mcp_message *m, struct call *call, bool *as_task)
{
    const struct tool *tool =
        catalog_find(gateway_of(m->req)->catalog, m->caller->endpoint, call->name);
    struct call look = bare_call_for(m);
    bool has_job;

    *as_task = false;
    if (mcp_tasks_is_demanded(m))
        return admit_legacy(m, call, as_task);
    /* Under the extension the server chooses, so a plain reply will always do. */
    *as_task = m->is_modern && declares_extension(m) && !can_follow(&look, tool, &has_job) &&
               has_job && !task_start_admit(call);
    return NULL;
}

static void create_modern(struct mcp_message *m, const struct call *call)
{
    struct task_row task;

    if (task_start(call, &task)) {
        m->result = describe(m, &task, NULL, call->tool->job->poll_seconds);
        json_add(call->arena, m->result, J_TEXT("resultType", "task"));
    } else {
        m->result = tool_result(call->arena, call);
    }
}

/* The reply must be a task or an error. Of a task that has failed, SDK 1.x throws only "Task
 * failed", so a reason has to travel as an error. */
static const struct error *create_legacy(struct mcp_message *m, struct call *call)
{
    struct arena *arena = call->arena;
    struct task_row task;

    if (!call->failure && !task_start(call, &task)) {
        call->failure = &failure_no_task;
        call->details = JSON(arena, J_RAW("reply", call->result));
    }
    if (call->failure)
        return tool_result_as_error(m, call);
    m->result = JSON(
        arena, J_VALUE("task", describe(m, &task, NULL, call->tool->job->poll_seconds)),
        J_VALUE("_meta", JSON(arena, J_TEXT(MCP_META("model-immediate-response"), call->result))));
    return NULL;
}

const struct error *mcp_tasks_create(struct mcp_message *m, struct call *call)
{
    if (!m->is_modern)
        return create_legacy(m, call);
    create_modern(m, call);
    return NULL;
}

/* What has been hidden since the task began is as if it had left the endpoint. */
static const struct error *hide_from_task(struct call *look, struct task_poll *poll)
{
    struct job *job = ARENA_NEW(look->arena, struct job);
    const struct tool *starter =
        catalog_find(gateway_of(look->req)->catalog, look->caller->endpoint, poll->task.tool);
    bool has_job;
    bool can_cancel;

    if (!job)
        return &error_no_memory;
    TRY(can_follow(look, starter, &has_job));
    TRY(visibility_of(look, poll->job->companions[JOB_CANCEL].tool, &can_cancel));
    *job = *poll->job;
    if (!can_cancel)
        job->companions[JOB_CANCEL].tool = NULL;
    poll->job = has_job ? job : NULL;
    return NULL;
}

/* An endpoint that has lost its last job still explains that to the tasks it had. */
static const struct error *open_task(struct mcp_message *m, struct task_poll *out)
{
    struct call look = bare_call_for(m);
    const struct error *error;

    TRY(mcp_tasks_require_capability(m));
    error = task_open(m->req, m->caller, json_get_text(m->params, "taskId"), out);
    if (error == &error_no_such_task && endpoint_has_tasks(m))
        audit_note_limited(m->req, m->caller->connection_id,
                           audit_event_of(m->caller, "task.open", "unknown_task"));
    if (error)
        return error == &error_no_such_task && !endpoint_has_tasks(m) ? &mcp_method_not_found
                                                                      : error;
    /* An outage must not end the polling, and each of the task's calls is checked anyway. */
    error = hide_from_task(&look, out);
    if (error && !failure_is_retryable(error))
        return error;
    return out->job ? NULL : task_poll_lost(out);
}

/* Many APIs have no result for a job that did not complete, so its status stands in, as the
 * status tool would show it. */
static cJSON *outcome(const struct mcp_message *m, const struct task_poll *poll)
{
    const struct call ending = {
        .failure = poll->task.state == JOB_FAILED ? &failure_job_failed : &failure_job_cancelled,
        .details = json_value_of(m->req->arena, J_RAW(NULL, poll->call.result)),
    };
    struct arena *arena = m->req->arena;
    cJSON *result = tool_result(arena, poll->task.state == JOB_COMPLETED ? &poll->call : &ending);

    json_add(arena, result, J_TEXT("resultType", m->is_modern ? "complete" : NULL));
    return result;
}

/* Clients stop polling at the first error, so an outage is only a message where it can be. */
const struct error *mcp_tasks_get(struct mcp_message *m)
{
    struct task_poll poll;
    bool owes_result;

    TRY(open_task(m, &poll));
    TRY(m->is_modern ? task_poll_result(&poll) : task_poll_status(&poll));
    owes_result =
        m->is_modern && (poll.task.state == JOB_COMPLETED || poll.task.state == JOB_FAILED);
    if (task_poll_was_refused(&poll) || (owes_result && poll.call.failure))
        return tool_result_as_error(m, &poll.call);
    m->result = describe_polled(m, &poll);
    if (owes_result)
        json_add(m->req->arena, m->result, J_VALUE("result", outcome(m, &poll)));
    return NULL;
}

const struct error *mcp_tasks_result(struct mcp_message *m)
{
    struct arena *arena = m->req->arena;
    struct task_poll poll;
    const cJSON *related;

    TRY(open_task(m, &poll));
    TRY(task_await_result(&poll));
    if (!poll.call.failure && poll.task.state == JOB_WORKING)
        poll.call.failure = &failure_still_working;
    if (poll.call.failure)
        return tool_result_as_error(m, &poll.call);
    related = JSON(arena, J_TEXT("taskId", poll.task.id));
    m->result = outcome(m, &poll);
    json_add(arena, m->result,
             J_VALUE("_meta", JSON(arena, J_VALUE(MCP_META("related-task"), related))));
    return NULL;
}

/* A job that cannot be stopped goes on under the extension, where cancelling is a wish. In
 * 2025-11-25 its task must be cancelled all the same. */
const struct error *mcp_tasks_cancel(struct mcp_message *m)
{
    struct task_poll poll;
    bool cancels;

    TRY(open_task(m, &poll));
    /* First, since to some APIs the cancellation of a finished job is its deletion. */
    TRY(task_poll_status(&poll));
    if (task_poll_was_refused(&poll) || (poll.call.failure && poll.task.state == JOB_WORKING))
        return tool_result_as_error(m, &poll.call);
    cancels =
        poll.task.state == JOB_WORKING && (!m->is_modern || poll.job->companions[JOB_CANCEL].tool);
    if (cancels)
        TRY(task_cancel(&poll));
    if (cancels && poll.call.failure)
        return tool_result_as_error(m, &poll.call);
    if (!m->is_modern && (!cancels || poll.task.state != JOB_CANCELLED))
        return error_say(m->req->arena, &mcp_invalid_params, "The task has already ended: %s.",
                         job_state_name(poll.task.state));
    m->result = m->is_modern ? json_new_object(m->req->arena) : describe_polled(m, &poll);
    return NULL;
}

/* No task asks for input, and answers to what was not asked are to be ignored. */
const struct error *mcp_tasks_update(struct mcp_message *m)
{
    struct task_poll poll;

    TRY(open_task(m, &poll));
    if (json_kind(json_get(m->params, "inputResponses")) != JSON_OBJECT)
        return error_say(m->req->arena, &mcp_invalid_params,
                         "tasks/update needs an inputResponses object.");
    m->result = json_new_object(m->req->arena);
    return NULL;
}

/* It asks no backend, and so shows only what this connection has been told before. */
const struct error *mcp_tasks_list(struct mcp_message *m)
{
    const cJSON *cursor = json_get(m->params, "cursor");
    struct arena *arena = m->req->arena;
    struct db db = database_for(m->req);
    cJSON *tasks = json_new_array(arena);
    struct task_page page;

    if (!endpoint_has_tasks(m))
        return &mcp_method_not_found;
    TRY(task_store_list(&db, m->caller, json_kind(cursor) > JSON_NULL ? json_text(cursor) : "",
                        &page));
    for (const struct task_row *task = page.tasks; task < page.tasks + page.count; task++) {
        const char *caveat = task->state == JOB_WORKING ? "As of its last poll." : NULL;

        json_add(arena, tasks, J_VALUE(NULL, describe(m, task, caveat, 0)));
    }
    m->result = JSON(arena, J_VALUE("tasks", tasks), J_TEXT("nextCursor", page.next_cursor));
    return NULL;
}
