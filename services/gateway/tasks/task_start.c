#include "services/gateway/tasks/task_start.h"

#include <string.h>

#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/result.h"

#define MAX_STORED_BYTES 4096

const struct error *task_start_admit(const struct call *call)
{
    int limit = config_of(call->req)->limits.tasks_per_connection;
    struct db db = database_for(call->req);
    bool has_room;
    const struct error *error = task_store_has_room(&db, call->caller, limit, &has_room);

    if (error) {
        log_failure(LOG_WARN, "tasks could not be counted", error);
        return error_say(call->arena, &failure_unavailable,
                         "Tasks are unavailable, so this call was not sent. Try again shortly.");
    }
    if (has_room)
        return NULL;
    return error_say(call->arena, &failure_rate_limited,
                     "The tasks_per_connection limit of %d has been reached, so this call was not "
                     "sent. Poll or cancel the tasks that are working, or call without a task.",
                     limit);
}

static const struct error *store_task(const struct call *call, struct task_row *out)
{
    const struct tool *tool = call->tool;
    struct db db = database_for(call->req);
    struct arena *arena = call->arena;
    const cJSON *reply;
    const cJSON *id;

    TRY(result_parse_whole(call, &reply));
    id = job_read_id(tool->job, arena, reply);
    if (!id)
        return error_say(arena, &error_invalid, "the reply of %s has no id in %s", tool->name,
                         tool->job->id_field);
    *out = (struct task_row){
        .backend = tool->backend->name,
        .tool = tool->name,
        .job_id = json_print(arena, id),
        .arguments = json_print(arena, job_carried_arguments(arena, tool, call->arguments)),
        .keep_ms = tool->job->keep_seconds * 1000,
    };
    if (strlen(out->job_id) + strlen(out->arguments) > MAX_STORED_BYTES)
        return error_say(arena, &error_too_large,
                         "the id and the carried arguments of %s pass %d bytes", tool->name,
                         MAX_STORED_BYTES);
    return task_store_add(&db, call->caller, config_of(call->req)->limits.tasks_per_connection,
                          out);
}

bool task_start(const struct call *call, struct task_row *out)
{
    const struct error *error = store_task(call, out);

    if (error)
        log_failure(LOG_WARN, "a job got no task", error);
    return !error;
}
