#include "common/service/service.h"

#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/env.h"
#include "common/base/log_output.h"
#include "common/metrics/metrics.h"
#include "common/service/health.h"
#include "common/service/ops.h"
#include "common/service/tasks.h"
#include "common/store/migrations.h"

#define STATE_MEMORY (1024 * MIB)
#define DEFAULT_REQUEST_MEMORY (32 * MIB)
#define DEFAULT_THREADS 64
#define MAX_THREADS 65536
#define OPS_THREADS 8
#define OVERLOAD_GRACE_MS 500
#define TRIM_INTERVAL_MS 5000
#define FUTEX_SLOTS 2048UL
#define EXIT_USAGE 2

#ifndef PR_FUTEX_HASH /* not in Debian 12's or 13's headers */
#define PR_FUTEX_HASH 78
#define PR_FUTEX_HASH_SET_SLOTS 1UL
#endif

enum {
    OPS,
    PUBLIC,
    INTERNAL,
    LISTENER_KINDS
};

static const struct {
    const char *name;
    const char *address_variable;
    const char *default_address;
    const char *threads_variable;
} listener_kinds[] = {
    [OPS] = {"ops", "LISTEN_OPS", SERVICE_OPS_ADDRESS, NULL},
    [PUBLIC] = {"public", "LISTEN_PUBLIC", "0.0.0.0:8080", "THREADS_PUBLIC"},
    [INTERNAL] = {"internal", "LISTEN_INTERNAL", "0.0.0.0:8081", "THREADS_INTERNAL"},
};

struct service {
    const char *name;
    struct arena *arena;
    struct tasks *tasks;
    struct listener listeners[LISTENER_KINDS];
    struct server *servers[LISTENER_KINDS];
    int drain_delay_seconds;
    int drain_seconds;
};

struct awaited_schema {
    struct db_pool *pool;
    const char *name;
    int version;
};

static atomic_bool draining;
static struct metric build_info =
    METRIC_GAUGE("tenantgate_build_info", "The running version.", "program", "version");

bool service_is_draining(void)
{
    return draining;
}

static const struct error *add_listener(struct service *service, int kind, struct listener listener)
{
    struct arena *arena = service->arena;
    int seconds;

    listener.name = listener_kinds[kind].name;
    TRY(env_text(arena, listener_kinds[kind].address_variable, listener_kinds[kind].default_address,
                 &listener.address));
    if (listener_kinds[kind].threads_variable)
        TRY(env_int(arena, listener_kinds[kind].threads_variable,
                    listener.threads ? listener.threads : DEFAULT_THREADS, MAX_THREADS,
                    &listener.threads));
    TRY(env_int(arena, "BODY_SECONDS", 10, 3600, &seconds));
    listener.transfer_ms = seconds * 1000;
    if (!listener.request_memory)
        listener.request_memory = DEFAULT_REQUEST_MEMORY;
    if (!listener.render_error)
        listener.render_error = render_error_json;
    service->listeners[kind] = listener;
    return NULL;
}

const struct error *service_listen_public(struct service *service, struct listener listener)
{
    listener.grace_ms = OVERLOAD_GRACE_MS;
    return add_listener(service, PUBLIC, listener);
}

const struct error *service_listen_internal(struct service *service, struct listener listener)
{
    listener.adopts_request_id = true;
    return add_listener(service, INTERNAL, listener);
}

int service_public_threads(const struct service *service)
{
    return service->listeners[PUBLIC].threads;
}

const struct error *service_run_task(struct service *service, struct task task)
{
    return tasks_add(service->tasks, task);
}

static const struct error *check_schema(void *context, struct arena *arena)
{
    const struct awaited_schema *schema = context;

    return migrations_require(&(struct db){.pool = schema->pool, .arena = arena}, schema->name,
                              schema->version);
}

const struct error *service_await_schema(struct service *service, struct db_pool *pool,
                                         const char *schema, int version)
{
    struct awaited_schema *awaited = ARENA_NEW(service->arena, struct awaited_schema);

    if (!awaited)
        return &error_no_memory;
    *awaited = (struct awaited_schema){pool, schema, version};
    return service_run_task(service, (struct task){
                                         .name = "the database schema",
                                         .step = check_schema,
                                         .context = awaited,
                                         .gates_ready = true,
                                         .until_success = true,
                                     });
}

static const struct error *set_log_level(const struct service *service)
{
    static const char *const names[] = {"debug", "info", "warn", "error"};
    const char *name;

    TRY(env_text(service->arena, "LOG_LEVEL", "info", &name));
    for (enum log_level level = LOG_DEBUG; level <= LOG_ERROR; level++) {
        if (text_equal(name, names[level])) {
            log_init(service->name, level);
            return NULL;
        }
    }
    return error_say(service->arena, &error_setup, "LOG_LEVEL must be debug, info, warn or error");
}

static void prepare_process(sigset_t *stop_signals)
{
    struct rlimit descriptors;

    /* Blocked before any thread starts, so that only sigwait sees them. */
    sigemptyset(stop_signals);
    sigaddset(stop_signals, SIGTERM);
    sigaddset(stop_signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, stop_signals, NULL);
    (void)signal(SIGPIPE, SIG_IGN);

    /* A core file would hold keys and tokens. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    /* Newer kernels size a process's table of waiters by its cores, so each wake-up would walk past
     * a hundred sleeping threads. Older ones refuse this, and do not need it. */
    (void)prctl(PR_FUTEX_HASH, PR_FUTEX_HASH_SET_SLOTS, FUTEX_SLOTS, 0UL, 0UL);
}

/* By itself, malloc returns only what is free at the very end of a heap. */
static const struct error *trim_heaps(void *context, struct arena *arena)
{
    (void)context, (void)arena;
    (void)malloc_trim(0);
    return NULL;
}

static const struct error *pace_log(void *context, struct arena *arena)
{
    (void)context, (void)arena;
    log_output_pace(clock_ms());
    return NULL;
}

static const struct error *start(struct service *service, service_setup *setup)
{
    TRY(set_log_level(service));
    TRY(env_int(service->arena, "DRAIN_DELAY_SECONDS", 0, 3600, &service->drain_delay_seconds));
    TRY(env_int(service->arena, "DRAIN_SECONDS", 45, 3600, &service->drain_seconds));
    TRY(add_listener(service, OPS,
                     (struct listener){
                         .routes = ops_routes,
                         .app = service->tasks,
                         .threads = OPS_THREADS,
                         .quiet = true,
                     }));
    TRY(service_run_task(service, (struct task){.name = "giving memory back",
                                                .step = trim_heaps,
                                                .interval_ms = TRIM_INTERVAL_MS}));
    TRY(service_run_task(service, (struct task){.name = "writing the log",
                                                .step = pace_log,
                                                .interval_ms = LOG_OUTPUT_PACE_MS}));
    TRY(setup(service, service->arena));
    TRY(error_if_arena_failed(service->arena));
    metric_set(&build_info, LIST(service->name, TENANTGATE_VERSION), 1);

    /* Ops comes last, so that "ready" means that the others are listening. */
    TRY(tasks_start(service->tasks));
    for (int kind = LISTENER_KINDS - 1; kind >= OPS; kind--)
        if (service->listeners[kind].routes)
            TRY(server_start(service->arena, &service->listeners[kind], &service->servers[kind]));
    LOG(LOG_INFO, "started", LOG_TEXT("version", TENANTGATE_VERSION),
        LOG_TEXT("public", service->listeners[PUBLIC].address),
        LOG_TEXT("internal", service->listeners[INTERNAL].address),
        LOG_TEXT("ops", service->listeners[OPS].address));
    return NULL;
}

/* A load balancer goes on sending requests for a moment after a replica is told to stop. */
static void step_aside(struct service *service)
{
    draining = true;
    LOG(LOG_INFO, "draining");
    for (int kind = PUBLIC; kind < LISTENER_KINDS; kind++)
        if (service->servers[kind])
            server_shed(service->servers[kind]);
    clock_sleep_ms((int64_t)service->drain_delay_seconds * 1000);
}

/* Tasks outlive the listeners, whose last requests depend on them, and the probes outlive both. */
static void stop(struct service *service)
{
    int64_t deadline_ms = clock_ms() + (int64_t)service->drain_seconds * 1000;

    draining = true;
    for (int kind = PUBLIC; kind < LISTENER_KINDS; kind++)
        if (service->servers[kind])
            server_drain(service->servers[kind]);
    for (int kind = PUBLIC; kind < LISTENER_KINDS; kind++)
        if (service->servers[kind])
            server_stop(service->servers[kind], deadline_ms);
    log_output_settle();
    tasks_stop(service->tasks);
    if (service->servers[OPS])
        server_stop(service->servers[OPS], clock_ms());
}

static int run_option(const char *name, const char *argument)
{
    if (text_equal(argument, "--health"))
        return health_check();
    if (text_equal(argument, "--version")) {
        printf("%s %s\n", name, TENANTGATE_VERSION);
        return EXIT_SUCCESS;
    }
    printf(
        "usage: %s [--version | --health]\n\nA Tenantgate service. It takes its settings from "
        "the environment: see docs/configuration.md.\n--health asks the one that is running whether it is ready.\n",
        name);
    return text_equal(argument, "--help") ? EXIT_SUCCESS : EXIT_USAGE;
}

int service_main(const char *name, service_setup *setup, int argc, char **argv)
{
    struct service service = {.name = name};
    const struct error *error;
    sigset_t stop_signals;
    int signal_number;

    if (argc > 1)
        return run_option(name, argv[1]);
    log_init(name, LOG_INFO);
    prepare_process(&stop_signals);
    service.arena = arena_new(STATE_MEMORY);
    service.tasks = service.arena ? tasks_new(service.arena) : NULL;

    error = service.tasks ? start(&service, setup) : &error_no_memory;
    if (error) {
        log_failure(LOG_ERROR, "cannot start", error);
    } else {
        sigwait(&stop_signals, &signal_number);
        step_aside(&service);
    }
    if (service.tasks)
        stop(&service);
    if (error_is(error, &error_half_started))
        _exit(EXIT_FAILURE); /* some still use the arena */
    arena_free(service.arena);
    if (!error)
        LOG(LOG_INFO, "stopped");
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
