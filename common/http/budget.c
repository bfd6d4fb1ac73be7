#include "common/http/budget.h"

#include "common/base/clock.h"
#include "common/metrics/metrics.h"

#define COPIES 8

static struct metric charged_gauge = METRIC_GAUGE(
    "tenantgate_message_memory_bytes", "Memory that is set aside for large messages.", NULL);
static struct metric max_gauge =
    METRIC_GAUGE("tenantgate_message_memory_bytes_max", "How much of that there may be.", NULL);
static struct metric held_gauge = METRIC_GAUGE(
    "tenantgate_message_memory_waits", "Replies that are held back for want of memory.", NULL);
static struct metric refusals = METRIC_COUNTER("tenantgate_message_memory_refused_total",
                                               "Messages refused for want of memory.", NULL);

const struct error error_over_budget =
    ERROR_KIND(503, "temporarily_unavailable",
               "This server has too many large messages under way, so nothing was done. Try again "
               "shortly.");

struct budget {
    pthread_mutex_t lock;
    pthread_cond_t freed;
    size_t pool_size, pooled;
    size_t lane_size, lanes, lanes_taken;
    int waiting;
};

static void collect(void *context)
{
    struct budget *budget = context;

    pthread_mutex_lock(&budget->lock);
    metric_set(&charged_gauge, NULL,
               (int64_t)(budget->pooled + budget->lanes_taken * budget->lane_size));
    metric_set(&max_gauge, NULL, (int64_t)(budget->pool_size + budget->lanes * budget->lane_size));
    metric_set(&held_gauge, NULL, budget->waiting);
    pthread_mutex_unlock(&budget->lock);
}

struct budget *budget_new(struct arena *arena, size_t bytes, size_t largest_reply)
{
    struct budget *budget = ARENA_NEW(arena, struct budget);
    size_t lanes = bytes / 4 / (COPIES * largest_reply);

    if (!budget)
        return NULL;
    *budget = (struct budget){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .freed = PTHREAD_COND_INITIALIZER,
        .pool_size = bytes - bytes / 4,
        .lane_size = COPIES * largest_reply,
        .lanes = lanes ? lanes : 1,
    };
    metric_declare(&refusals, NULL);
    return metrics_add_collector(arena, collect, budget) ? NULL : budget;
}

static void draw(struct charge *charge, size_t bytes)
{
    charge->budget->pooled += COPIES * bytes;
    charge->pooled += COPIES * bytes;
}

/* An empty pool has room for anything, or a large message might never pass. */
static bool take_from_pool(struct charge *charge, size_t bytes)
{
    const struct budget *budget = charge->budget;
    bool has_room = !budget->pooled || budget->pooled + COPIES * bytes <= budget->pool_size;

    if (has_room)
        draw(charge, bytes);
    return has_room;
}

static bool take_lane(struct charge *charge)
{
    charge->has_lane = charge->budget->lanes_taken < charge->budget->lanes;
    charge->budget->lanes_taken += charge->has_lane;
    return charge->has_lane;
}

static const struct error *refuse(void)
{
    metric_add(&refusals, NULL, 1);
    return &error_over_budget;
}

const struct error *charge_add(struct charge *charge, size_t bytes)
{
    bool has_room;

    if (!charge->budget || bytes <= BUDGET_FREE_BYTES)
        return NULL;
    pthread_mutex_lock(&charge->budget->lock);
    has_room = take_from_pool(charge, bytes);
    pthread_mutex_unlock(&charge->budget->lock);
    return has_room ? NULL : refuse();
}

/* A release wakes one waiter, and each that finds room wakes the next. */
static bool await_room(struct charge *charge, size_t bytes)
{
    struct budget *budget = charge->budget;
    bool has_waited = false;

    while (!take_from_pool(charge, bytes) && !take_lane(charge)) {
        if (clock_ms() >= charge->waits_until_ms)
            return false;
        budget->waiting++;
        (void)clock_wait_until(&budget->freed, &budget->lock, charge->waits_until_ms);
        budget->waiting--;
        has_waited = true;
    }
    if (has_waited)
        pthread_cond_signal(&budget->freed);
    return true;
}

const struct error *charge_reply(struct charge *charge, size_t bytes)
{
    bool has_room;

    if (!charge->budget || bytes <= BUDGET_FREE_BYTES || bytes <= charge->reply_bytes ||
        charge->has_lane)
        return NULL;
    pthread_mutex_lock(&charge->budget->lock);
    has_room = await_room(charge, bytes - charge->reply_bytes);
    if (!has_room && charge->is_owed_reply)
        draw(charge, bytes - charge->reply_bytes);
    pthread_mutex_unlock(&charge->budget->lock);
    if (!has_room && !charge->is_owed_reply)
        return refuse();
    charge->reply_bytes = bytes;
    return NULL;
}

void charge_release(struct charge *charge)
{
    struct budget *budget = charge->budget;

    if (!charge->pooled && !charge->has_lane)
        return;
    pthread_mutex_lock(&budget->lock);
    budget->pooled -= charge->pooled;
    budget->lanes_taken -= charge->has_lane;
    pthread_cond_signal(&budget->freed);
    pthread_mutex_unlock(&budget->lock);
    *charge = (struct charge){.budget = budget};
}
