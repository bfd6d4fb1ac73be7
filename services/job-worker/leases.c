#include "services/job-worker/leases.h"

#include "common/base/clock.h"
#include "common/base/log.h"

#define RENEWALS_PER_LEASE 3 /* at least, so that one can fail without harm */
#define MAX_INTERVAL_MS 1000
#define RENEWAL_MEMORY (64 * KIB)

struct leases {
    struct db_pool *pool;
    int64_t interval_ms;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct lease *held;
    const struct lease *renewing; /* in use outside the lock */
    bool stopping;
};

static void renew(const struct leases *leases, struct lease *lease)
{
    struct arena *arena = arena_new(RENEWAL_MEMORY);
    struct claim claim = *lease->claim;
    const struct error *error;

    claim.db.pool = leases->pool;
    claim.db.arena = arena;
    log_set_request_id(claim.request_id);
    log_set_trace_id(claim.trace_id);
    error = arena ? queue_renew(&claim, lease->progress) : &error_no_memory;
    if (error_is(error, &error_claim_lost)) {
        lease->lost = true;
        LOG(LOG_INFO, "lease lost", LOG_TEXT("report_id", claim.job_id));
    } else if (error) {
        log_failure(LOG_WARN, "could not renew a lease", error);
    }
    log_set_request_id(NULL);
    log_set_trace_id(NULL);
    arena_free(arena);
}

static struct lease *stalest(const struct leases *leases)
{
    struct lease *found = NULL;

    for (struct lease *lease = leases->held; lease; lease = lease->next)
        if (!lease->lost && (!found || lease->renewed_ms < found->renewed_ms))
            found = lease;
    return found;
}

/* A lease that begins during a wait is due after that wait ends, so nothing has to wake this. */
static void *keep_renewing(void *argument)
{
    struct leases *leases = argument;

    pthread_mutex_lock(&leases->lock);
    while (!leases->stopping) {
        struct lease *lease = stalest(leases);
        int64_t due_ms = (lease ? lease->renewed_ms : clock_ms()) + leases->interval_ms;

        if (!lease || due_ms > clock_ms()) {
            (void)clock_wait_until(&leases->changed, &leases->lock, due_ms);
            continue;
        }
        lease->renewed_ms = clock_ms();
        leases->renewing = lease;
        pthread_mutex_unlock(&leases->lock);
        renew(leases, lease);
        pthread_mutex_lock(&leases->lock);
        leases->renewing = NULL;
        pthread_cond_broadcast(&leases->changed);
    }
    pthread_mutex_unlock(&leases->lock);
    return NULL;
}

static void stop(void *argument)
{
    struct leases *leases = argument;

    pthread_mutex_lock(&leases->lock);
    leases->stopping = true;
    pthread_cond_broadcast(&leases->changed);
    pthread_mutex_unlock(&leases->lock);
    pthread_join(leases->thread, NULL);
}

const struct error *leases_start(struct arena *arena, int lease_seconds, struct leases **out)
{
    struct leases *leases = ARENA_NEW(arena, struct leases);
    int64_t interval_ms = (int64_t)lease_seconds * 1000 / RENEWALS_PER_LEASE;

    if (!leases)
        return &error_no_memory;
    *leases = (struct leases){
        .interval_ms = interval_ms < MAX_INTERVAL_MS ? interval_ms : MAX_INTERVAL_MS,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    TRY(db_pool_from_env(arena, "leases", "JOB_WORKER_DATABASE_URL", &leases->pool));
    if (pthread_create(&leases->thread, NULL, keep_renewing, leases) != 0)
        return error_say(arena, &error_setup, "cannot start a thread for renewing leases");
    *out = arena_own(arena, leases, stop);
    return error_if_arena_failed(arena);
}

void leases_hold(struct leases *leases, struct lease *lease, const struct claim *claim)
{
    pthread_mutex_lock(&leases->lock);
    *lease = (struct lease){.claim = claim, .renewed_ms = clock_ms(), .next = leases->held};
    leases->held = lease;
    pthread_mutex_unlock(&leases->lock);
}

void leases_release(struct leases *leases, struct lease *lease)
{
    struct lease **link = &leases->held;

    pthread_mutex_lock(&leases->lock);
    while (*link != lease)
        link = &(*link)->next;
    *link = lease->next;
    while (leases->renewing == lease)
        pthread_cond_wait(&leases->changed, &leases->lock);
    pthread_mutex_unlock(&leases->lock);
}
