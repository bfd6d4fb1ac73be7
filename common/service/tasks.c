#include "common/service/tasks.h"

#include <stdatomic.h>

#include "common/base/clock.h"
#include "common/metrics/metrics.h"

#define DEFAULT_MEMORY (32 * MIB)
#define PAUSE_AFTER_FAILURE_MS 250
#define REMINDER_MS 60000

static struct metric failures = METRIC_COUNTER("tenantgate_background_task_failures_total",
                                               "Failed steps of background tasks.", "task");

struct runner {
    struct runner *next;
    struct tasks *tasks;
    struct task task;
    pthread_t thread;
    bool started;
    atomic_bool has_succeeded;
    int64_t failure_logged_ms; /* 0 while all is well */
};

struct tasks {
    struct arena *arena;
    struct runner *runners;
    pthread_mutex_t lock;
    pthread_cond_t stop_requested;
    bool stopping;
};

struct tasks *tasks_new(struct arena *arena)
{
    struct tasks *tasks = ARENA_NEW(arena, struct tasks);

    if (tasks)
        *tasks = (struct tasks){
            .arena = arena,
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .stop_requested = PTHREAD_COND_INITIALIZER,
        };
    return tasks;
}

const struct error *tasks_add(struct tasks *tasks, struct task task)
{
    struct runner *runner = ARENA_NEW(tasks->arena, struct runner);

    if (!runner)
        return &error_no_memory;
    runner->tasks = tasks;
    runner->task = task;
    runner->next = tasks->runners;
    tasks->runners = runner;
    metric_declare(&failures, LIST(task.name));
    return NULL;
}

static void report(struct runner *runner, const struct error *error)
{
    const char *name = runner->task.name;

    if (!error) {
        if (runner->failure_logged_ms)
            LOG(LOG_INFO, "task recovered", LOG_TEXT("task", name));
        runner->failure_logged_ms = 0;
        runner->has_succeeded = true;
    } else if (!runner->failure_logged_ms || clock_ms() - runner->failure_logged_ms > REMINDER_MS) {
        LOG(LOG_WARN, "task failing", LOG_TEXT("task", name), LOG_TEXT("reason", error->message),
            LOG_TEXT("cause", error->cause));
        runner->failure_logged_ms = clock_ms();
    }
}

static bool step(struct runner *runner)
{
    const struct task *task = &runner->task;
    struct arena *arena = arena_new(task->memory ? task->memory : DEFAULT_MEMORY);
    const struct error *error = arena ? task->step(task->context, arena) : &error_no_memory;

    if (error)
        metric_add(&failures, LIST(task->name), 1);
    report(runner, error);
    log_set_request_id(NULL);
    log_set_trace_id(NULL);
    arena_free(arena);
    return !error;
}

/* False when it is time to stop. */
static bool pause_for(struct tasks *tasks, int ms)
{
    int64_t deadline = clock_ms() + ms;
    bool stopping;

    pthread_mutex_lock(&tasks->lock);
    while (ms && !tasks->stopping &&
           clock_wait_until(&tasks->stop_requested, &tasks->lock, deadline))
        continue;
    stopping = tasks->stopping;
    pthread_mutex_unlock(&tasks->lock);
    return !stopping;
}

static void *run(void *argument)
{
    struct runner *runner = argument;
    const struct task *task = &runner->task;
    bool ok;

    do
        ok = step(runner);
    while (!(ok && task->until_success) &&
           pause_for(runner->tasks, ok ? task->interval_ms : PAUSE_AFTER_FAILURE_MS));
    return NULL;
}

const struct error *tasks_start(struct tasks *tasks)
{
    for (struct runner *runner = tasks->runners; runner; runner = runner->next) {
        runner->started = pthread_create(&runner->thread, NULL, run, runner) == 0;
        if (!runner->started)
            return error_say(tasks->arena, &error_setup, "cannot start a thread for %s",
                             runner->task.name);
    }
    return NULL;
}

const char *tasks_awaited(const struct tasks *tasks)
{
    for (const struct runner *runner = tasks->runners; runner; runner = runner->next)
        if (runner->task.gates_ready && !runner->has_succeeded)
            return runner->task.name;
    return NULL;
}

void tasks_stop(struct tasks *tasks)
{
    pthread_mutex_lock(&tasks->lock);
    tasks->stopping = true;
    pthread_cond_broadcast(&tasks->stop_requested);
    pthread_mutex_unlock(&tasks->lock);
    for (struct runner *runner = tasks->runners; runner; runner = runner->next)
        if (runner->started)
            pthread_join(runner->thread, NULL);
}
