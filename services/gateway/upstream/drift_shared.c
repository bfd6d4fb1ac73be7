#include "services/gateway/upstream/drift_shared.h"

#include <stdatomic.h>
#include <sys/param.h>

#include "common/metrics/metrics.h"
#include "services/gateway/upstream/drift_listener.h"
#include "services/gateway/upstream/drift_pace.h"
#include "services/gateway/upstream/link.h"

#define TICK_MS 100

static struct metric missing =
    METRIC_GAUGE("tenantgate_upstream_missing",
                 "Definitions in the lock that a shared upstream no longer lists.", "backend");
static struct metric unlocked =
    METRIC_GAUGE("tenantgate_upstream_unlocked",
                 "Definitions that a shared upstream lists and the lock lacks.", "backend");

struct shared_checks {
    const struct checked *upstream;
    struct mcp_server server;
    struct change_listener *listener;
    atomic_bool has_notice;
    atomic_bool *is_missing; /* for each pinned item */

    /* The task's own. */
    struct pace pace;
    uint64_t releases;
    size_t missing_count;
};

static void take_result(struct shared_checks *checks, const struct check *check)
{
    const struct checked *upstream = checks->upstream;
    const struct comparison *comparison = &check->comparison;

    for (size_t i = 0; i < upstream->pins.count; i++)
        checks->is_missing[i] = !comparison->found[i];
    if (comparison->missing > checks->missing_count)
        LOG(LOG_WARN, "upstream lacks what is locked", LOG_TEXT("backend", upstream->backend->name),
            LOG_INT("missing", (int64_t)comparison->missing));
    checks->missing_count = comparison->missing;
    metric_set(&missing, LIST(upstream->backend->name), (int64_t)comparison->missing);
    metric_set(&unlocked, LIST(upstream->backend->name), (int64_t)comparison->unlocked);
    change_listener_tune(checks->listener, check->survey.capabilities);
}

static void report(const struct shared_checks *checks, const struct error *error)
{
    const char *name = checks->upstream->backend->name;
    bool was_failing = checks->pace.retry_ms;

    check_count(checks->upstream, !error);
    if (error && !was_failing)
        LOG(LOG_WARN, "upstream check failing", LOG_TEXT("backend", name),
            LOG_TEXT("reason", error->message), LOG_TEXT("cause", error->cause));
    if (!error && was_failing)
        LOG(LOG_INFO, "upstream check recovered", LOG_TEXT("backend", name));
}

/* An upstream's failure is not the task's. */
static const struct error *check_if_due(void *context, struct arena *arena)
{
    struct shared_checks *checks = context;
    const struct backend *backend = checks->upstream->backend;
    bool is_wanted = checks->has_notice || !check_still_counts(checks->upstream, checks->releases);
    int64_t interval_ms = (int64_t)backend->upstream->recheck_seconds * 1000;
    const struct error *error;
    struct check check;

    if (service_is_draining() || !pace_is_due(&checks->pace, clock_ms(), is_wanted))
        return NULL;
    /* Before the survey, so that a notice which comes during it leads to another. */
    checks->has_notice = false;
    error = check_run(checks->upstream, checks->server, arena, MCP_MAX_LIST_BYTES,
                      clock_ms() + (int64_t)backend->limits.seconds * 1000, &check);
    if (service_is_draining())
        return NULL;
    checks->releases = check.releases;
    if (!error)
        take_result(checks, &check);
    report(checks, error);
    pace_note(&checks->pace, clock_ms(),
              checks->missing_count ? MIN(interval_ms, CHECK_MISSING_MS) : interval_ms,
              error != NULL);
    return NULL;
}

static struct mcp_server server_for(const struct checked *upstream, struct arena *arena)
{
    const struct backend *backend = upstream->backend;
    struct mcp_server server = link_server(upstream->gateway, backend);
    const char **headers = ARENA_ARRAY(arena, const char *, 2);

    if (headers && backend->credential_header)
        headers[0] =
            text_format(arena, "%s: %s", backend->credential_header, backend->secret.reveal);
    server.base.headers = headers;
    server.must_stop = service_is_draining;
    return server;
}

const struct error *shared_checks_start(struct service *service, struct arena *arena,
                                        const struct checked *upstream, struct shared_checks **out)
{
    struct shared_checks *checks = ARENA_NEW(arena, struct shared_checks);

    if (!checks)
        return &error_no_memory;
    checks->upstream = upstream;
    checks->server = server_for(upstream, arena);
    checks->is_missing = ARENA_ARRAY(arena, atomic_bool, upstream->pins.count + 1);
    *out = checks;
    TRY(change_listener_start(service, arena, upstream->backend, checks->server,
                              &checks->has_notice, &checks->listener));
    return service_run_task(service, (struct task){
                                         .name = "checking upstreams",
                                         .step = check_if_due,
                                         .context = checks,
                                         .interval_ms = TICK_MS,
                                         .memory = CHECK_MEMORY,
                                     });
}

void shared_checks_notice(struct shared_checks *checks)
{
    checks->has_notice = true;
}

bool shared_checks_miss(const struct shared_checks *checks, const struct pinned *item)
{
    return checks->is_missing[item - checks->upstream->pins.items];
}

void shared_checks_declare_metrics(const struct backend *backend)
{
    metric_declare(&missing, LIST(backend->name));
    metric_declare(&unlocked, LIST(backend->name));
}
