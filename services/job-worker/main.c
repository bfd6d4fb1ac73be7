/* job-worker: claims report jobs in Postgres and computes them. */
#include "common/base/env.h"
#include "common/service/service.h"
#include "services/job-worker/queue.h"
#include "services/job-worker/runner.h"

#define SCHEMA_VERSION 1
#define CLEANUP_INTERVAL_MS 60000

static const struct error *clean_up(void *pool, struct arena *arena)
{
    bool more = true;

    while (more && !service_is_draining())
        TRY(queue_delete_expired(pool, arena, &more));
    return NULL;
}

static const struct error *start_runners(struct service *service, struct arena *arena,
                                         struct worker *worker)
{
    int threads;

    TRY(env_int(arena, "JOB_WORKER_THREADS", 4, 256, &threads));
    runner_declare_metrics(threads);
    for (int i = 0; i < threads; i++)
        TRY(service_run_task(
            service,
            (struct task){.name = "running jobs", .step = runner_step, .context = worker}));
    return NULL;
}

static const struct error *set_up(struct service *service, struct arena *arena)
{
    struct worker *worker = ARENA_NEW(arena, struct worker);

    if (!worker)
        return &error_no_memory;
    TRY(env_int(arena, "JOB_WORKER_LEASE_SECONDS", 7, 3600, &worker->lease_seconds));
    TRY(env_int(arena, "JOB_WORKER_ATTEMPTS", 5, 100, &worker->max_attempts));
    TRY(db_pool_from_env(arena, "main", "JOB_WORKER_DATABASE_URL", &worker->pool));
    TRY(leases_start(arena, worker->lease_seconds, &worker->leases));
    TRY(service_await_schema(service, worker->pool, "reports", SCHEMA_VERSION));
    TRY(doorbell_install(service, arena, &worker->doorbell));
    TRY(start_runners(service, arena, worker));
    return service_run_task(service, (struct task){
                                         .name = "deleting expired reports",
                                         .step = clean_up,
                                         .context = worker->pool,
                                         .interval_ms = CLEANUP_INTERVAL_MS,
                                     });
}

int main(int argc, char **argv)
{
    return service_main("job-worker", set_up, argc, argv);
}
