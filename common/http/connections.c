#include "common/http/connections.h"

#include <stdatomic.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/http/sockets.h"
#include "common/metrics/metrics.h"

#define WATCH_INTERVAL_MS 250
#define LINGER_MS 1000
#define CUT_BUCKETS 256

static struct metric threads_max =
    METRIC_GAUGE("tenantgate_http_threads_max", "The threads of a listener.", "listener");
static struct metric threads_held = METRIC_GAUGE(
    "tenantgate_http_threads_held", "Threads that hold a connection, idle or not.", "listener");
static struct metric threads_busy =
    METRIC_GAUGE("tenantgate_http_threads_busy", "Threads that are serving a request.", "listener");

struct connection {
    struct connections *all;
    struct connection *next_free;
    struct connection *next_cut;
    bool is_busy;
    bool is_identified;
    struct address peer;
    int peer_port;
    int local_port;
    _Atomic int64_t deadline_ms; /* 0 when there is none */
    _Atomic int direction;       /* what to shut down at the deadline */
};

struct connections {
    /* Held while cutting, so that the socket cannot be closed and its descriptor reused. */
    pthread_mutex_t lock;
    pthread_cond_t stop_requested;
    pthread_t watchdog;
    bool stopping;
    struct connection *slots;
    struct connection *free;
    size_t capacity;
    int64_t transfer_ms;
    _Atomic size_t open;
    _Atomic size_t busy;
    const char *_Atomic listener_name;
};

static bool is_due(const struct connection *connection, int64_t now_ms)
{
    int64_t deadline_ms = connection->deadline_ms;

    return connection->is_identified && deadline_ms && deadline_ms <= now_ms;
}

/* Connections to cut, by their peers' ports, so that one look at the descriptors finds them all. */
struct cuts {
    struct connection *by_port[CUT_BUCKETS];
    bool is_final;
};

/* A transfer may have ended since it was listed, so its deadline is looked at again. */
static void cut_if_listed(void *context, const struct socket_ends *socket)
{
    const struct cuts *cuts = context;

    for (const struct connection *c = cuts->by_port[socket->peer_port % CUT_BUCKETS]; c;
         c = c->next_cut)
        if (c->peer_port == socket->peer_port && c->local_port == socket->local_port &&
            memcmp(c->peer.bytes, socket->peer.bytes, sizeof(c->peer.bytes)) == 0 &&
            (cuts->is_final || is_due(c, clock_ms())))
            shutdown(socket->fd, cuts->is_final ? SHUT_RDWR : c->direction);
}

/* Those whose deadline has passed, or finally all. */
static void cut(struct connections *all, bool is_final)
{
    struct cuts cuts = {.is_final = is_final};
    int64_t now_ms = clock_ms();
    bool has_any = false;

    for (struct connection *c = all->slots; c < all->slots + all->capacity; c++) {
        if (is_final ? c->is_identified : is_due(c, now_ms)) {
            c->next_cut = cuts.by_port[c->peer_port % CUT_BUCKETS];
            cuts.by_port[c->peer_port % CUT_BUCKETS] = c;
            has_any = true;
        }
    }
    if (has_any)
        sockets_visit(cut_if_listed, &cuts);
}

static void *watch(void *argument)
{
    struct connections *all = argument;

    pthread_mutex_lock(&all->lock);
    while (!all->stopping) {
        cut(all, false);
        (void)clock_wait_until(&all->stop_requested, &all->lock, clock_ms() + WATCH_INTERVAL_MS);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

static void connections_release(void *object)
{
    struct connections *all = object;

    pthread_mutex_lock(&all->lock);
    all->stopping = true;
    pthread_cond_signal(&all->stop_requested);
    pthread_mutex_unlock(&all->lock);
    pthread_join(all->watchdog, NULL);
}

static void collect_use(void *context)
{
    const struct connections *all = context;
    const char *name = all->listener_name;

    if (!name)
        return;
    metric_set(&threads_max, LIST(name), (int64_t)all->capacity);
    metric_set(&threads_held, LIST(name), (int64_t)all->open);
    metric_set(&threads_busy, LIST(name), (int64_t)all->busy);
}

void connections_publish(struct connections *all, const char *listener_name)
{
    all->listener_name = listener_name;
}

struct connections *connections_new(struct arena *arena, size_t capacity, int64_t transfer_ms)
{
    struct connections *all = ARENA_NEW(arena, struct connections);
    struct connection *slots = ARENA_ARRAY(arena, struct connection, capacity);

    if (!all || !slots)
        return NULL;
    *all = (struct connections){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .stop_requested = PTHREAD_COND_INITIALIZER,
        .slots = slots,
        .capacity = capacity,
        .transfer_ms = transfer_ms,
    };
    for (size_t i = 0; i < capacity; i++) {
        slots[i].all = all;
        slots[i].next_free = all->free;
        all->free = &slots[i];
    }
    if (metrics_add_collector(arena, collect_use, all) ||
        pthread_create(&all->watchdog, NULL, watch, all) != 0)
        return NULL;
    return arena_own(arena, all, connections_release);
}

static void set_busy(struct connection *connection, bool busy)
{
    if (busy && !connection->is_busy)
        connection->all->busy++;
    if (!busy && connection->is_busy)
        connection->all->busy--;
    connection->is_busy = busy;
}

struct connection *connection_open(struct connections *all)
{
    struct connection *connection;

    pthread_mutex_lock(&all->lock);
    connection = all->free;
    all->free = connection->next_free;
    all->open++;
    pthread_mutex_unlock(&all->lock);
    set_busy(connection, true);
    return connection;
}

void connection_close(struct connection *connection)
{
    struct connections *all = connection->all;

    connection_end_request(connection);
    pthread_mutex_lock(&all->lock);
    connection->is_identified = false;
    connection->next_free = all->free;
    all->free = connection;
    all->open--;
    pthread_mutex_unlock(&all->lock);
}

void connection_begin_request(struct connection *connection, int local_port, const char *peer,
                              int peer_port)
{
    struct str scoped = str_of(peer); /* a link-local address ends with %interface */

    set_busy(connection, true);
    if (connection->is_identified)
        return;
    pthread_mutex_lock(&connection->all->lock);
    if (!address_parse(str_cut(&scoped, '%'), &connection->peer))
        connection->peer = (struct address){0};
    connection->peer_port = peer_port;
    connection->local_port = local_port;
    connection->is_identified = true;
    pthread_mutex_unlock(&connection->all->lock);
}

void connection_end_request(struct connection *connection)
{
    connection_lift_limit(connection);
    set_busy(connection, false);
}

struct address connection_peer(const struct connection *connection)
{
    return connection->peer;
}

static void limit(struct connection *connection, int direction, int64_t ms)
{
    connection->direction = direction;
    connection->deadline_ms = clock_ms() + ms;
}

void connection_limit_reading(struct connection *connection)
{
    limit(connection, SHUT_RD, connection->all->transfer_ms);
}

void connection_limit_writing(struct connection *connection)
{
    limit(connection, SHUT_RDWR, connection->all->transfer_ms);
}

void connection_limit_lingering(struct connection *connection)
{
    limit(connection, SHUT_RDWR, LINGER_MS);
}

void connection_lift_limit(struct connection *connection)
{
    connection->deadline_ms = 0;
}

bool connections_are_crowded(const struct connections *all)
{
    return all->open * 4 >= all->capacity * 3;
}

size_t connections_busy(const struct connections *all)
{
    return all->busy;
}

void connections_cut_all(struct connections *all)
{
    pthread_mutex_lock(&all->lock);
    cut(all, true);
    pthread_mutex_unlock(&all->lock);
}
