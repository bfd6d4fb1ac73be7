#include "services/gateway/tools/waiting.h"

#include "common/base/clock.h"
#include "common/service/service.h"
#include "services/gateway/guard/isolation.h"

#define MAX_PLACES 64
#define MAX_PLACES_PER_USER 8
#define DRAIN_CHECK_MS 100
#define LINK_MARGIN_MS 2000 /* left for giving the link again after a wait */

struct waiting_place {
    const char *user_id;      /* belongs to the request that waits; NULL if the place is free */
    struct isolation *lender; /* of its thread; may be NULL */
};

static struct waiting_place places[MAX_PLACES];
static pthread_mutex_t places_lock = PTHREAD_MUTEX_INITIALIZER;

struct waiting_place *waiting_enter_aside(const struct caller *caller)
{
    struct waiting_place *vacant = NULL;
    int held = 0;

    pthread_mutex_lock(&places_lock);
    for (struct waiting_place *place = places; place < places + MAX_PLACES; place++) {
        if (!place->user_id)
            vacant = place;
        else if (text_equal(place->user_id, caller->user_id))
            held++;
    }
    if (held >= MAX_PLACES_PER_USER)
        vacant = NULL;
    if (vacant)
        vacant->user_id = caller->user_id;
    pthread_mutex_unlock(&places_lock);
    return vacant;
}

struct waiting_place *waiting_enter(const struct request *req, const struct caller *caller)
{
    struct isolation *isolation = gateway_of(req)->isolation;
    struct waiting_place *place = waiting_enter_aside(caller);

    if (place && isolation_take_thread(isolation)) {
        place->lender = isolation;
        return place;
    }
    waiting_leave(place);
    return NULL;
}

void waiting_leave(struct waiting_place *place)
{
    if (!place)
        return;
    if (place->lender)
        isolation_give_thread(place->lender);
    pthread_mutex_lock(&places_lock);
    *place = (struct waiting_place){0};
    pthread_mutex_unlock(&places_lock);
}

int64_t waiting_link_deadline(const struct call *call)
{
    int wait_ms = config_of(call->req)->limits.link_wait_seconds * 1000;

    return clock_ms() + call_time_for(call, wait_ms + LINK_MARGIN_MS) - LINK_MARGIN_MS;
}

bool waiting_pause(int64_t ms, int64_t deadline_ms)
{
    int64_t until_ms = clock_ms() + ms;

    if (until_ms > deadline_ms)
        return false;
    while (!service_is_draining()) {
        int64_t left_ms = until_ms - clock_ms();

        if (left_ms <= 0)
            return true;
        clock_sleep_ms(left_ms < DRAIN_CHECK_MS ? left_ms : DRAIN_CHECK_MS);
    }
    return false;
}
