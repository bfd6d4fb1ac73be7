#include "services/gateway/guard/watch.h"

#include "common/base/env.h"
#include "common/base/log.h"
#include "common/base/tally.h"
#include "services/gateway/guard/controls.h"
#include "services/gateway/guard/marks.h"
#include "services/gateway/guard/watch_repeats.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/idempotency.h"
#include "services/gateway/tools/rate_limits.h"

#define LAYER "watching"
#define MAX_COUNTERS 200000

static const struct error failure_too_many_at_once =
    ERROR_KIND(429, "TOO_MANY_AT_ONCE", "Too many calls are running" FAILURE_NOTHING_DONE ".");
static const struct error failure_loop =
    ERROR_KIND(429, "LOOP_DETECTED", "This call keeps being repeated" FAILURE_NOTHING_DONE ".");

struct watch {
    struct counters *counters;
    struct repeats *repeats; /* NULL if loops are not looked for */
    pthread_mutex_t lock;
    /* Calls that may wait for the user at a link are capped apart, so that they starve no others.
     */
    struct tally running, waiting;
};

/* A call has one from its admission to its end. */
struct watch_slip {
    struct tally *tally;
    struct tally_mark user;
    bool met_rate_limits;
    const cJSON *arguments; /* the model's, whatever a hook makes of them */
    struct repeat repeat;   /* at_ms is 0 unless the call could be part of a loop */
};

static struct watch *watch_of(const struct call *call)
{
    return gateway_of(call->req)->watch;
}

static const struct error *start_counters(struct service *service, struct arena *arena,
                                          const struct gateway *gateway, struct counters **out)
{
    const struct config *config = gateway->config;
    struct counters_settings settings = {
        .secret = keyring_derive(gateway->keys, arena, 0, "counter names"),
        .capacity = MAX_COUNTERS,
    };
    const char *url;

    TRY(env_text(arena, "REDIS_URL", NULL, &url));
    if (url)
        TRY(redis_new(arena, "REDIS_URL", url, &settings.redis));
    *out = counters_new(arena, settings);
    TRY(error_if_arena_failed(arena));
    if (url)
        return service_run_task(service, (struct task){
                                             .name = "sharing counters",
                                             .step = counters_share,
                                             .context = *out,
                                             .interval_ms = COUNTERS_SHARE_INTERVAL_MS,
                                         });
    if (config->rate_limits->per || config->watching.suspend_violations)
        LOG(LOG_INFO, "REDIS_URL is not set, so each replica counts calls for itself");
    return NULL;
}

const struct error *watch_start(struct service *service, struct arena *arena,
                                struct gateway *gateway)
{
    const struct config *config = gateway->config;
    struct watch *watch = ARENA_NEW(arena, struct watch);

    if (!watch)
        return &error_no_memory;
    *watch = (struct watch){.lock = PTHREAD_MUTEX_INITIALIZER};
    gateway->watch = watch;
    if (config->watching.loop_calls) {
        watch->repeats = repeats_new(arena, config->watching.loop_calls,
                                     (int64_t)config->watching.loop_seconds * 1000);
        if (!watch->repeats)
            return &error_no_memory;
    }
    return start_counters(service, arena, gateway, &watch->counters);
}

static bool enter(struct watch *watch, struct watch_slip *slip, int max_calls)
{
    int calls;

    pthread_mutex_lock(&watch->lock);
    calls = tally_count(slip->tally, slip->user.key);
    if (calls < max_calls)
        tally_add(slip->tally, &slip->user);
    pthread_mutex_unlock(&watch->lock);
    return calls < max_calls;
}

static void leave(struct watch *watch, struct watch_slip *slip)
{
    pthread_mutex_lock(&watch->lock);
    tally_remove(slip->tally, &slip->user);
    pthread_mutex_unlock(&watch->lock);
}

const struct error *watch_admit_caller(struct call *call)
{
    int max_calls = config_of(call->req)->watching.concurrent_calls;
    struct watch_slip *slip = ARENA_NEW(call->arena, struct watch_slip);

    if (!slip)
        return &error_no_memory;
    TRY(rate_limits_check(watch_of(call)->counters, call));
    *slip = (struct watch_slip){
        .tally = call->may_wait_at_link ? &watch_of(call)->waiting : &watch_of(call)->running,
        .user.key = call->caller->user_id,
        .arguments = call->arguments,
    };
    if (enter(watch_of(call), slip, max_calls)) {
        call->watch = slip;
        return NULL;
    }
    mark(call, LAYER, "too_many_at_once", NULL);
    call->retry_after_seconds = 1;
    return error_say(call->arena, &failure_too_many_at_once,
                     "The limit of %d calls at once for this user has been "
                     "reached" FAILURE_NOTHING_DONE ". Call again when one of them has ended.",
                     max_calls);
}

const struct error *watch_admit_tool(struct call *call)
{
    call->watch->met_rate_limits = true;
    return rate_limits_apply(watch_of(call)->counters, call);
}

/* This goes through all of the endpoint's tools, so it is asked only of what looks like a loop. */
static bool reports_on_a_job(const struct call *call)
{
    size_t count;
    const struct tool *tools =
        catalog_tools(gateway_of(call->req)->catalog, call->caller->endpoint, &count);

    for (const struct tool *tool = tools; tool < tools + count; tool++)
        if (tool->job && text_equal(tool->job->companions[JOB_STATUS].tool->name, call->tool->name))
            return true;
    return false;
}

static const struct error *refuse_loop(struct call *call, int64_t wait_ms)
{
    const struct config *config = config_of(call->req);

    mark_violation(call, LAYER, "loop", NULL);
    call->retry_after_seconds = wait_ms / 1000 + 1;
    return error_say(call->arena, &failure_loop,
                     "This exact call has already run %d times within %d seconds%s. It looks like "
                     "a loop" FAILURE_NOTHING_DONE " this time. %s",
                     config->watching.loop_calls, config->watching.loop_seconds,
                     call->tool->writes ? "" : ", with the same result",
                     call->tool->writes
                         ? "Ask the user before you send it again."
                         : "Use the result that you have, or poll at most once a second.");
}

const struct error *watch_for_loop(struct call *call)
{
    struct repeats *repeats = watch_of(call)->repeats;
    struct watch_slip *slip = call->watch;
    const char *identity;
    int64_t wait_ms;

    if (!repeats || call->is_for_task ||
        lock_any_selects(config_of(call->req)->watching.polling, call->tool->traits))
        return NULL;
    identity = list_key(
        call->arena,
        LIST(call->caller->connection_id, call->tool->name,
             json_print_comparable(call->arena, idempotency_without_key(call, slip->arguments))));
    slip->repeat = (struct repeat){
        .id = repeats_digest(repeats, call->arena, identity),
        .writes = call->tool->writes,
        .at_ms = clock_ms(),
    };
    TRY(error_if_arena_failed(call->arena));
    wait_ms = repeats_wait_ms(repeats, slip->repeat);
    return wait_ms && !reports_on_a_job(call) ? refuse_loop(call, wait_ms) : NULL;
}

/* A call that ends in a link has not run, and is meant to be repeated. */
static void record_repeat(const struct call *call, const struct error *error)
{
    struct repeats *repeats = watch_of(call)->repeats;
    /* The reply as it came, since a result may hold a page token that is new each time. */
    const char *outcome = error ? error->code : call->reply.json ? call->reply.json : call->result;

    if (call->watch->repeat.at_ms && call->was_sent && !call->link.url)
        repeats_record(repeats, call->watch->repeat, repeats_digest(repeats, call->arena, outcome));
}

static const struct error *count_violation(struct call *call)
{
    const struct config *config = config_of(call->req);
    int violations = config->watching.suspend_violations;
    int seconds = config->watching.suspend_seconds;
    const struct quotas tolerated = {
        .each = {{
            .name =
                text_format(call->arena, "violations %d %s", seconds, call->caller->connection_id),
            .limit = violations - 1,
            .window_ms = (int64_t)seconds * 1000,
        }},
        .count = 1,
    };
    struct shortage shortage;
    const char *reason;

    TRY(counters_take(watch_of(call)->counters, call->arena, &tolerated, &shortage));
    if (!shortage.wait_ms)
        return NULL;
    reason = text_format(call->arena, "%d violations within %d seconds", violations, seconds);
    TRY(controls_suspend_connection(call->req, call->caller, reason));
    mark(call, LAYER, "suspended", reason);
    return NULL;
}

void watch_finish(struct call *call, const struct error *error)
{
    const struct error *failure = NULL;

    if (!call->watch)
        return;
    if (!call->watch->met_rate_limits)
        rate_limits_count_refused(watch_of(call)->counters, call);
    record_repeat(call, error);
    if (call->is_violation && config_of(call->req)->watching.suspend_violations)
        failure = count_violation(call);
    /* The next violation tries again. */
    if (failure)
        log_failure(LOG_ERROR, "a connection could not be suspended", failure);
    leave(watch_of(call), call->watch);
    call->watch = NULL;
}
