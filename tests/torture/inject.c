#include "tests/torture/inject.h"

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/http/exchange.h"
#include "common/service/tasks.h"

#define MAX_TASKS 64
#define MAX_FRAMES 14

/* The file that TORTURE_CONTROL names. All services share it, so one count follows a request
 * through those that it calls. */
struct control {
    _Atomic int32_t countdown; /* the call that takes it from 1 to 0 fails */
    _Atomic int32_t requests;  /* being served */
    int32_t kind;
    char scope[52];   /* "requests", or the name of a background task */
    char failed[448]; /* the program, the call and the return addresses, between tabs */
};

extern const char __executable_start[];

static struct control *control;
static _Thread_local const char *scope;

__attribute__((constructor)) static void map_control(void)
{
    const char *path = getenv("TORTURE_CONTROL");
    int fd;

    if (!path)
        return;
    fd = open(path, O_RDWR | O_CLOEXEC);
    control = mmap(NULL, sizeof(*control), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (control == MAP_FAILED) {
        perror(path);
        abort();
    }
    close(fd);
}

static void describe(const char *name)
{
    void *frames[MAX_FRAMES];
    int count = backtrace(frames, MAX_FRAMES);
    size_t room = sizeof(control->failed);
    int len = snprintf(control->failed, room, "%s\t%s", program_invocation_short_name, name);

    for (int i = 0; i < count; i++)
        len += snprintf(control->failed + len, room - (size_t)len, "\t%jx",
                        (uintmax_t)((uintptr_t)frames[i] - (uintptr_t)__executable_start - 1));
}

bool must_fail(enum kind kind, const char *name)
{
    if (!control || !scope || control->countdown <= 0 || control->kind != (int32_t)kind ||
        !text_equal(control->scope, scope))
        return false;
    if (control->countdown-- != 1)
        return false;
    describe(name);
    errno = ENOMEM;
    return true;
}

WRAP(void, exchange_run, (const struct exchange *exchange))
{
    if (control)
        control->requests++;
    scope = "requests";
    __real_exchange_run(exchange);
    scope = NULL;
    if (control)
        control->requests--;
}

struct original {
    const char *name;
    const struct error *(*step)(void *context, struct arena *arena);
    void *context;
};

static const struct error *step_in_scope(void *context, struct arena *arena)
{
    const struct original *task = context;

    scope = task->name;
    return task->step(task->context, arena);
}

WRAP(const struct error *, tasks_add, (struct tasks * tasks, struct task task))
{
    static struct original originals[MAX_TASKS];
    static size_t count;

    if (count == MAX_TASKS)
        abort();
    originals[count] = (struct original){task.name, task.step, task.context};
    task.step = step_in_scope;
    task.context = &originals[count++];
    return __real_tasks_add(tasks, task);
}
