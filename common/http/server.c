#include "common/http/server.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <civetweb.h>

#include "common/base/clock.h"
#include "common/http/admission.h"
#include "common/http/connections.h"
#include "common/http/exchange.h"
#include "common/http/framing.h"
#include "common/http/sockets.h"
#include "common/http/workers.h"
#include "common/metrics/metrics.h"

#define DRAIN_POLL_MS 5
#define WORKER_THREAD 1 /* civetweb's number for that kind */

static struct metric refusals = METRIC_COUNTER(
    "tenantgate_http_requests_refused_total", "Requests refused for want of a thread.", "listener");
static const struct error error_no_thread =
    ERROR_KIND(503, "temporarily_unavailable",
               "This server has too many requests under way, so nothing was done. Try again "
               "shortly.");

const struct error error_half_started =
    ERROR_KIND(500, "server_error", "Threads could not be started.");

/* Of the connection that this thread serves. */
static _Thread_local bool is_admitted;
/* Of the listener that this thread is starting. */
static _Thread_local bool lacks_threads;

struct server {
    struct listener listener;
    struct connections *connections;
    struct workers *workers;
    struct admission *admission; /* NULL if callers queue instead */
    struct mg_context *civet;
    int port;
    int parked_fd;  /* stands in for the listening socket while draining */
    int retired_fd; /* that socket */
    atomic_bool shedding;
    bool is_drained;
};

static struct server *server_of(const struct mg_connection *civet)
{
    return mg_get_user_data(mg_get_context(civet));
}

static void *on_thread_start(const struct mg_context *civet, int kind)
{
    const struct server *server = mg_get_user_data(civet);

    if (kind == WORKER_THREAD)
        workers_stand_by(server->workers);
    return NULL;
}

static int on_connection_open(const struct mg_connection *civet, void **connection)
{
    struct server *server = server_of(civet);

    workers_engage(server->workers);
    *connection = connection_open(server->connections);
    is_admitted = server->admission && admission_enter(server->admission);
    return 0;
}

static void on_connection_close(const struct mg_connection *civet)
{
    struct connection *connection = mg_get_user_connection_data(civet);

    if (connection)
        connection_close(connection);
}

static void on_connection_closed(const struct mg_connection *civet)
{
    struct server *server = server_of(civet);

    if (is_admitted)
        admission_leave(server->admission);
    is_admitted = false;
    workers_stand_by(server->workers);
}

static const struct error *admit(const struct server *server)
{
    if (!server->admission || is_admitted)
        return NULL;
    is_admitted = admission_enter(server->admission);
    if (is_admitted)
        return NULL;
    metric_add(&refusals, LIST(server->listener.name), 1);
    return &error_no_thread;
}

/* civetweb goes on to its own routing, files and CORS unless this returns a positive number. */
static int on_request(struct mg_connection *civet)
{
    struct server *server = server_of(civet);
    struct connection *connection = mg_get_user_connection_data(civet);
    const struct mg_request_info *info = mg_get_request_info(civet);

    connection_begin_request(connection, info->server_port, info->remote_addr, info->remote_port);
    exchange_run(&(struct exchange){
        .listener = &server->listener,
        .civet = civet,
        .connection = connection,
        .connections = server->connections,
        .draining = &server->shedding,
        .refusal = admit(server),
    });
    connection_end_request(connection);
    return 1;
}

/* Not logged, since they may quote a URL and so a code. But only a message tells that civetweb
 * could not start all its threads, and with fewer, callers would queue and never be refused. */
static int on_civetweb_message(const struct mg_connection *civet, const char *message)
{
    (void)civet;
    if (text_starts_with(message, "Cannot start worker thread") ||
        text_starts_with(message, "Cannot create threads"))
        lacks_threads = true;
    return 1;
}

static void init_civetweb(void)
{
    mg_init_library(0);
}

const struct error *server_start(struct arena *arena, const struct listener *listener,
                                 struct server **out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const struct mg_callbacks callbacks = {
        .init_thread = on_thread_start,
        .init_connection = on_connection_open,
        .connection_close = on_connection_close,
        .connection_closed = on_connection_closed,
        .begin_request = on_request,
        .log_message = on_civetweb_message,
    };
    /* clang-format off */
    const char *options[] = {
        "listening_ports", listener->address,
        "num_threads", text_from_int(arena, listener->threads),
        "listen_backlog", "4096",
        "tcp_nodelay", "1",
        "decode_url", "no",
        "max_request_size", text_from_int(arena, FRAMING_BUFFER_BYTES),
        "request_timeout_ms", "5000",
        "enable_keep_alive", "yes",
        "keep_alive_timeout_ms", "75000", /* above the 60 s that proxies keep a connection */
        NULL,
    };
    /* clang-format on */
    struct server *server = ARENA_NEW(arena, struct server);
    struct mg_server_port port = {0};

    TRY(router_check(arena, listener->routes));
    if (!server)
        return &error_no_memory;
    server->listener = *listener;
    server->parked_fd = -1;
    server->retired_fd = -1;
    server->connections = connections_new(arena, (size_t)listener->threads, listener->transfer_ms);
    server->workers = workers_new(arena);
    if (listener->grace_ms) {
        server->admission = admission_new(arena, listener->threads, listener->grace_ms);
        metric_declare(&refusals, LIST(listener->name));
    }
    TRY(error_if_arena_failed(arena));
    if (!server->connections)
        return error_say(arena, &error_setup, "cannot start a thread for the %s listener",
                         listener->name);
    exchange_publish_metrics(&server->listener, server->connections);

    pthread_once(&once, init_civetweb);
    /* An `s` after the port would turn on civetweb's TLS, which crashes with OpenSSL 3. */
    if (!text_is_made_of(listener->address, "0123456789abcdefABCDEF.:[]+", 64))
        return error_say(arena, &error_setup,
                         "the %s listener needs an address like 0.0.0.0:8080, not %s",
                         listener->name, listener->address);
    lacks_threads = false;
    server->civet = mg_start(&callbacks, server, options);
    if (lacks_threads)
        return error_say(arena, &error_half_started,
                         "the %s listener cannot start its %d threads: raise the limit on "
                         "processes, or lower its THREADS_ variable",
                         listener->name, listener->threads);
    if (!server->civet)
        return error_say(arena, &error_setup,
                         "the %s listener cannot listen on %s; is the port taken?", listener->name,
                         listener->address);
    mg_get_server_ports(server->civet, 1, &port);
    server->port = port.port;
    *out = server;
    return NULL;
}

int server_port(const struct server *server)
{
    return server->port;
}

void server_shed(struct server *server)
{
    server->shedding = true;
}

/* civetweb cannot stop accepting without also cutting replies. Swapping its listening socket for
 * an idle descriptor can: new connections are refused, which a proxy may safely retry elsewhere. */
void server_drain(struct server *server)
{
    int fd = server->is_drained ? -1 : socket_find_listening(server->port);
    int listening = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);

    server_shed(server);
    server->is_drained = true;
    if (listening < 0)
        return;
    server->parked_fd = eventfd(0, EFD_CLOEXEC);
    if (server->parked_fd >= 0 && dup3(server->parked_fd, fd, O_CLOEXEC) == fd)
        shutdown(listening, SHUT_RDWR);
    server->retired_fd = listening;
}

/* A poll() that began before the swap looks at the new descriptor, but sleeps on the old one. */
static void wake_acceptor(const struct server *server)
{
    if (server->parked_fd >= 0) {
        eventfd_write(server->parked_fd, 1);
        close(server->parked_fd);
    }
    if (server->retired_fd >= 0) {
        shutdown(server->retired_fd, SHUT_RDWR);
        close(server->retired_fd);
    }
}

void server_stop(struct server *server, int64_t deadline_ms)
{
    server_drain(server);
    while (connections_busy(server->connections) && clock_ms() < deadline_ms)
        clock_sleep_ms(DRAIN_POLL_MS);

    /* Wake every thread that is in poll(), or mg_stop would wait 2 s for it. */
    connections_cut_all(server->connections);
    wake_acceptor(server);
    workers_dismiss(server->workers);
    mg_stop(server->civet);
}
