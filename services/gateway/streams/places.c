#include "services/gateway/streams/places.h"

#include <pthread.h>
#include <utlist.h>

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
    struct place *prev, *next;
    struct stream_places *all;
    const char *user_id;
};

struct stream_places {
    const struct service *service;
    const struct gateway *gateway;
    pthread_mutex_t lock;
    struct place *taken;
};

const struct error *stream_places_start(struct service *service, struct arena *arena,
                                        struct gateway *gateway)
{
    gateway->stream_places = ARENA_NEW(arena, struct stream_places);
    if (!gateway->stream_places)
        return &error_no_memory;
    *gateway->stream_places =
        (struct stream_places){service, gateway, PTHREAD_MUTEX_INITIALIZER, NULL};
    metric_declare(&open_streams, NULL);
    metric_declare(&refusals, LIST("user"));
    metric_declare(&refusals, LIST("replica"));
    return NULL;
}

static const struct error *enter(struct stream_places *all, struct place *place, int max_per_user)
{
    const struct error *error = NULL;
    int of_user = 0;
    int total = 0;

    pthread_mutex_lock(&all->lock);
    for (const struct place *other = all->taken; other; other = other->next, total++)
        of_user += text_equal(other->user_id, place->user_id);
    if (of_user >= max_per_user)
        error = &error_user_is_full;
    else if (total >= service_public_threads(all->service) / THREADS_PER_PLACE ||
             !isolation_take_thread(all->gateway->isolation))
        error = &error_replica_is_full;
    else
        DL_APPEND(all->taken, place);
    pthread_mutex_unlock(&all->lock);
    return error;
}

static void leave(void *object)
{
    struct place *place = object;

    pthread_mutex_lock(&place->all->lock);
    DL_DELETE(place->all->taken, place);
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
        (struct place){.all = gateway_of(m->req)->stream_places, .user_id = m->caller->user_id};
    error = enter(place->all, place, config_of(m->req)->limits.streams_per_user);
    if (error)
        return refuse(m->req, error);
    metric_add(&open_streams, NULL, 1);
    return arena_own(m->req->arena, place, leave) ? NULL : &error_no_memory;
}
