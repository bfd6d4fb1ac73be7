#include "services/report-api/wakeup.h"

#include "common/base/clock.h"
#include "common/base/env.h"
#include "common/store/redis.h"

#define STREAM "reports:jobs" /* job-worker reads it */
#define STREAM_LENGTH "100"
#define MIN_GAP_MS 3
#define IDLE_MS 250 /* the longest that this can hold up a stop */

struct wakeup {
    struct redis *redis;
    pthread_mutex_t lock;
    pthread_cond_t wanted;
    bool is_wanted;
};

void wakeup_send(struct wakeup *wakeup)
{
    if (!wakeup)
        return;
    pthread_mutex_lock(&wakeup->lock);
    wakeup->is_wanted = true;
    pthread_cond_signal(&wakeup->wanted);
    pthread_mutex_unlock(&wakeup->lock);
}

static bool take_wish(struct wakeup *wakeup)
{
    bool is_wanted;

    pthread_mutex_lock(&wakeup->lock);
    if (!wakeup->is_wanted)
        (void)clock_wait_until(&wakeup->wanted, &wakeup->lock, clock_ms() + IDLE_MS);
    is_wanted = wakeup->is_wanted;
    wakeup->is_wanted = false;
    pthread_mutex_unlock(&wakeup->lock);
    return is_wanted;
}

static const struct error *send_when_wanted(void *context, struct arena *arena)
{
    /* The entry names no job: which one runs next is for Postgres to say. */
    const char *const *add = LIST("XADD", STREAM, "MAXLEN", STREAM_LENGTH, "*", "event", "queued");
    struct wakeup *wakeup = context;
    const redisReply *reply;
    const struct error *error;

    if (!take_wish(wakeup))
        return NULL;
    error = redis_command(wakeup->redis, arena, add, &reply);
    if (error)
        wakeup_send(wakeup);
    else
        clock_sleep_ms(MIN_GAP_MS);
    return error;
}

const struct error *wakeup_install(struct service *service, struct arena *arena,
                                   struct wakeup **out)
{
    struct wakeup *wakeup = ARENA_NEW(arena, struct wakeup);
    const char *url;

    *out = NULL;
    if (!wakeup)
        return &error_no_memory;
    TRY(env_text(arena, "REDIS_URL", NULL, &url));
    if (!url)
        return NULL;
    *wakeup =
        (struct wakeup){.lock = PTHREAD_MUTEX_INITIALIZER, .wanted = PTHREAD_COND_INITIALIZER};
    TRY(redis_new(arena, "REDIS_URL", url, &wakeup->redis));
    *out = wakeup;
    return service_run_task(
        service,
        (struct task){.name = "waking workers", .step = send_when_wanted, .context = wakeup});
}
