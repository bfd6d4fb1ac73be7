#include "services/report-api/waiting.h"

#include "common/base/buf.h"
#include "common/base/clock.h"
#include "common/metrics/metrics.h"

#define CHECK_INTERVAL_MS 20
#define DRAIN_NOTICE_MS 250 /* the longest that a wait can hold up a drain */
#define WORKSPACE_SHARES 4  /* one workspace gets this part of all places, */
#define USER_SHARES 8       /* and one user this part */

static struct metric waiting_calls =
    METRIC_GAUGE("tenantgate_report_waits", "Calls that are waiting for a report.", NULL);
static struct metric refused_waits =
    METRIC_COUNTER("tenantgate_report_waits_refused_total",
                   "Calls answered at once, since too many were waiting.", NULL);

struct waiter {
    struct waiter *next;
    const char *user_id;
    const struct job *job;
    bool has_ended;
};

struct waiting {
    struct db_pool *pool;
    int places;
    pthread_mutex_t lock;
    pthread_cond_t arrived;
    pthread_cond_t ended;
    struct waiter *waiters;
};

static bool has_place_for(const struct waiting *waiting, const struct waiter *newcomer)
{
    int all = 0;
    int in_workspace = 0;
    int of_user = 0;

    for (const struct waiter *other = waiting->waiters; other; other = other->next) {
        all++;
        in_workspace += text_equal(other->job->workspace_id, newcomer->job->workspace_id) ? 1 : 0;
        of_user += text_equal(other->user_id, newcomer->user_id) ? 1 : 0;
    }
    return all < waiting->places && in_workspace * WORKSPACE_SHARES < waiting->places &&
           of_user * USER_SHARES < waiting->places;
}

static void wait_in_line(struct waiting *waiting, struct waiter *waiter, int64_t deadline_ms)
{
    struct waiter **link = &waiting->waiters;

    waiter->next = waiting->waiters;
    waiting->waiters = waiter;
    pthread_cond_signal(&waiting->arrived);
    metric_add(&waiting_calls, NULL, 1);
    while (!waiter->has_ended && clock_ms() < deadline_ms && !service_is_draining()) {
        int64_t soon_ms = clock_ms() + DRAIN_NOTICE_MS;

        (void)clock_wait_until(&waiting->ended, &waiting->lock,
                               soon_ms < deadline_ms ? soon_ms : deadline_ms);
    }
    metric_add(&waiting_calls, NULL, -1);
    while (*link != waiter)
        link = &(*link)->next;
    *link = waiter->next;
}

bool waiting_for_job(struct waiting *waiting, const char *user_id, const struct job *job,
                     int64_t seconds)
{
    struct waiter waiter = {.user_id = user_id, .job = job};
    bool has_place;

    pthread_mutex_lock(&waiting->lock);
    has_place = has_place_for(waiting, &waiter);
    if (has_place)
        wait_in_line(waiting, &waiter, clock_ms() + seconds * 1000);
    else
        metric_add(&refused_waits, NULL, 1);
    pthread_mutex_unlock(&waiting->lock);
    return has_place;
}

/* Separated by commas, and empty if nobody comes for a while. */
static const char *awaited_ids(struct waiting *waiting, struct arena *arena)
{
    struct buf ids = buf_new(arena);

    pthread_mutex_lock(&waiting->lock);
    if (!waiting->waiters)
        (void)clock_wait_until(&waiting->arrived, &waiting->lock, clock_ms() + DRAIN_NOTICE_MS);
    for (const struct waiter *waiter = waiting->waiters; waiter; waiter = waiter->next)
        buf_format(&ids, "%s%s", ids.len ? "," : "", waiter->job->id);
    pthread_mutex_unlock(&waiting->lock);
    return buf_text(&ids);
}

static void release(struct waiting *waiting, const char *ended_ids)
{
    pthread_mutex_lock(&waiting->lock);
    for (struct waiter *waiter = waiting->waiters; waiter; waiter = waiter->next)
        waiter->has_ended = waiter->has_ended || text_has_word(ended_ids, waiter->job->id);
    pthread_cond_broadcast(&waiting->ended);
    pthread_mutex_unlock(&waiting->lock);
}

static const struct error *check_jobs(void *context, struct arena *arena)
{
    static const char sql[] = "SELECT string_agg(id::text, ' ') AS ids"
                              " FROM reports.ended_jobs(string_to_array($1, ',')::uuid[]) id";
    struct waiting *waiting = context;
    const char *ids = awaited_ids(waiting, arena);
    const PGresult *rows;

    if (!*ids)
        return NULL;
    TRY(db_query(&(struct db){.pool = waiting->pool, .arena = arena}, sql, SQL_ARGS(ids), &rows));
    if (row_text(rows, 0, "ids"))
        release(waiting, row_text(rows, 0, "ids"));
    return NULL;
}

const struct error *waiting_install(struct service *service, struct arena *arena,
                                    struct db_pool *pool, int threads, struct waiting **out)
{
    struct waiting *waiting = ARENA_NEW(arena, struct waiting);

    if (!waiting)
        return &error_no_memory;
    *waiting = (struct waiting){
        .pool = pool,
        .places = threads / 2,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .arrived = PTHREAD_COND_INITIALIZER,
        .ended = PTHREAD_COND_INITIALIZER,
    };
    *out = waiting;
    metric_declare(&waiting_calls, NULL);
    metric_declare(&refused_waits, NULL);
    return service_run_task(service, (struct task){
                                         .name = "watching awaited reports",
                                         .step = check_jobs,
                                         .context = waiting,
                                         .interval_ms = CHECK_INTERVAL_MS,
                                     });
}
