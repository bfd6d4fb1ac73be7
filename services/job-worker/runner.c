#include "services/job-worker/runner.h"

#include "common/base/clock.h"
#include "common/metrics/metrics.h"
#include "services/job-worker/report.h"
#include "services/job-worker/survey.h"

#define REPORT_MEMORY (16 * MIB)

static const struct error error_gave_up =
    ERROR_KIND(503, "REPORT_FAILED", "The report could not be computed. Start a new one later.");

static struct metric attempts_total = METRIC_COUNTER(
    "tenantgate_job_attempts_total", "Attempts at report jobs, by how they ended.", "outcome");
static struct metric attempt_duration = METRIC_HISTOGRAM(
    "tenantgate_job_attempt_duration_seconds", "Time from claiming a job to its outcome.", NULL);

static struct metric threads_max =
    METRIC_GAUGE("tenantgate_job_threads_max", "Threads that run jobs.", NULL);
static struct metric threads_busy =
    METRIC_GAUGE("tenantgate_job_threads_busy", "Threads that hold a job.", NULL);

struct outcome {
    const char *name;
    const struct error *error;
};

void runner_declare_metrics(int threads)
{
    metric_set(&threads_max, NULL, threads);
    metric_declare(&threads_busy, NULL);
    metric_declare(&attempt_duration, NULL);
    metric_declare(&attempts_total, LIST("completed"));
    metric_declare(&attempts_total, LIST("failed"));
    metric_declare(&attempts_total, LIST("postponed"));
    metric_declare(&attempts_total, LIST("abandoned"));
}

static const struct error *compute(const struct worker *worker, const struct claim *claim,
                                   struct arena *arena, const char **result)
{
    struct claim reader = *claim;
    const struct error *error;
    struct lease lease;
    struct tally tally;

    /* Earlier attempts left no outcome, so this job may be what kills its workers. */
    if (claim->attempt > worker->max_attempts)
        return error_because(claim->db.arena, &error_unavailable, "its last lease ran out");
    if (!arena)
        return &error_no_memory;
    reader.db.arena = arena;
    leases_hold(worker->leases, &lease, claim);
    error = survey_run(&reader, &lease, &tally);
    leases_release(worker->leases, &lease);
    TRY(error);
    *result = report_write(&tally);
    return error_if_arena_failed(arena);
}

/* If the queue did not take the outcome, the job is cancelled, or is or will be another attempt's.
 */
static struct outcome recorded(const struct error *refusal, struct outcome outcome)
{
    return refusal ? (struct outcome){"abandoned", refusal} : outcome;
}

static struct outcome record(const struct worker *worker, struct claim *claim,
                             const struct error *error, const char *result)
{
    if (!error)
        return recorded(queue_complete(claim, result), (struct outcome){"completed", NULL});
    if (error_is(error, &error_cannot_report) || error_is(error, &error_tier_denied))
        return recorded(queue_fail(claim, error), (struct outcome){"failed", error});
    if (claim->attempt >= worker->max_attempts)
        return recorded(queue_fail(claim, &error_gave_up), (struct outcome){"failed", error});
    return recorded(queue_retry(claim, claim->attempt * claim->attempt),
                    (struct outcome){"postponed", error});
}

static void run(const struct worker *worker, struct claim *claim)
{
    /* Apart from the claim's, so that running out of it can still be recorded. */
    struct arena *arena = arena_new(REPORT_MEMORY);
    int64_t started_us = clock_us();
    const char *result = NULL;
    const struct error *error;
    struct outcome outcome;
    int64_t elapsed_us;

    LOG(LOG_INFO, "job claimed", LOG_TEXT("report_id", claim->job_id),
        LOG_TEXT("workspace_id", claim->workspace_id), LOG_INT("attempt", claim->attempt));
    error = compute(worker, claim, arena, &result);
    outcome = record(worker, claim, error, result);
    elapsed_us = clock_us() - started_us;

    metric_add(&attempts_total, LIST(outcome.name), 1);
    metric_observe_us(&attempt_duration, NULL, elapsed_us);
    LOG(outcome.error ? LOG_WARN : LOG_INFO, "attempt ended", LOG_TEXT("report_id", claim->job_id),
        LOG_INT("attempt", claim->attempt), LOG_TEXT("outcome", outcome.name),
        LOG_INT("duration_us", elapsed_us),
        LOG_TEXT("cause", outcome.error ? error_describe(claim->db.arena, outcome.error) : NULL));
    arena_free(arena);
}

const struct error *runner_step(void *context, struct arena *arena)
{
    const struct worker *worker = context;
    struct claim claim;

    if (!doorbell_wait(worker->doorbell))
        return NULL;
    TRY(queue_claim(worker->pool, arena, worker->lease_seconds, &claim));
    if (!claim.job_id)
        return NULL;
    /* Where there was one job there may be more, for the next thread that is free. */
    doorbell_ring(worker->doorbell);
    log_set_request_id(claim.request_id);
    log_set_trace_id(claim.trace_id);
    metric_add(&threads_busy, NULL, 1);
    run(worker, &claim);
    metric_add(&threads_busy, NULL, -1);
    return NULL;
}
