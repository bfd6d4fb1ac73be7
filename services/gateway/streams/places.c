#include "services/gateway/streams/places.h"

#include <pthread.h>

#include "common/base/tally.h"
#include "common/metrics/metrics.h"
#include "services/gateway/guard/isolation.h"

#define THREADS_PER_PLACE 2

static struct metric open_streams =
    METRIC_GAUGE("tenantgate_streams", "Clients' streams of notices that are open.", NULL);
static struct metric refusals = METRIC_COUNTER("tenantgate_streams_refused_total",
                                               "Streams refused for want of a place.", "limit");

static const struct error error_user_is_full =
    ERROR_KIND(429, "too_many_streams", "This user has too many streams open.");
static const struct error error_replica_is_full = ERROR_KIND(
    503, "too_many_streams", "This server has too many streams open. Try again shortly.");

struct place {
    struct stream_places *all;
    struct tally_mark user;
};

struct stream_places {
    const struct service *service;
    const struct gateway *gateway;
    pthread_mutex_t lock;
    struct tally users;
    int taken;
};

const struct error *stream_places_start(struct service *service, struct arena *arena,
                                        struct gateway *gateway)
{
    gateway->stream_places = ARENA_NEW(arena, struct stream_places);
    if (!gateway->stream_places)
        return &error_no_memory;
    *gateway->stream_places = (struct stream_places){
        .service = service, .gateway = gateway, .lock = PTHREAD_MUTEX_INITIALIZER};
    metric_declare(&open_streams, NULL);
    metric_declare(&refusals, LIST("user"));
    metric_declare(&refusals, LIST("replica"));
    return NULL;
}

static const struct error *enter(struct stream_places *all, struct place *place, int max_per_user)
{
    const struct error *error = NULL;

    pthread_mutex_lock(&all->lock);
    if (tally_count(&all->users, place->user.key) >= max_per_user)
        error = &error_user_is_full;
    else if (all->taken >= service_public_threads(all->service) / THREADS_PER_PLACE ||
             !isolation_take_thread(all->gateway->isolation))
        error = &error_replica_is_full;
    else
        tally_add(&all->users, &place->user);
    all->taken += !error;
    pthread_mutex_unlock(&all->lock);
    return error;
}

static void leave(void *object)
{
    struct place *place = object;

    pthread_mutex_lock(&place->all->lock);
    tally_remove(&place->all->users, &place->user);
    place->all->taken--;
    pthread_mutex_unlock(&place->all->lock);
    isolation_give_thread(place->all->gateway->isolation);
    metric_add(&open_streams, NULL, -1);
}

static const struct error *refuse(struct request *req, const struct error *error)
{
    metric_add(&refusals, LIST(error == &error_user_is_full ? "user" : "replica"), 1);
    if (error != &error_user_is_full)
        return error;
    reply_header(req, "Retry-After", "2");
    return error_say(req->arena, error,
                     "This user has reached the streams_per_user limit of %d. Close a stream, and "
                     "try again.",
                     config_of(req)->limits.streams_per_user);
}

const struct error *stream_places_take(const struct mcp_message *m)
{
    struct place *place = ARENA_NEW(m->req->arena, struct place);
    const struct error *error;

    if (!place)
        return &error_no_memory;
    *place =
        (struct place){.all = gateway_of(m->req)->stream_places, .user.key = m->caller->user_id};
    error = enter(place->all, place, config_of(m->req)->limits.streams_per_user);
    if (error)
        return refuse(m->req, error);
    metric_add(&open_streams, NULL, 1);
    return arena_own(m->req->arena, place, leave) ? NULL : &error_no_memory;
}
