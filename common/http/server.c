#include "common/http/server.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <civetweb.h>

#include "common/base/clock.h"
#include "common/http/connections.h"
#include "common/http/exchange.h"
#include "common/http/framing.h"
#include "common/http/sockets.h"

#define DRAIN_POLL_MS 5

struct server {
    struct listener listener;
    struct connections *connections;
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

static int on_connection_open(const struct mg_connection *civet, void **connection)
{
    *connection = connection_open(server_of(civet)->connections);
    return 0;
}

static void on_connection_close(const struct mg_connection *civet)
{
    struct connection *connection = mg_get_user_connection_data(civet);

    if (connection)
        connection_close(connection);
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
    });
    connection_end_request(connection);
    return 1;
}

/* Dropped, since they may quote a URL and so a code. */
static int on_civetweb_message(const struct mg_connection *civet, const char *message)
{
    (void)civet;
    (void)message;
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
        .init_connection = on_connection_open,
        .connection_close = on_connection_close,
        .begin_request = on_request,
        .log_message = on_civetweb_message,
    };
    /* clang-format off */
    const char *options[] = {
        "listening_ports", listener->address,
        "num_threads", text_from_int(arena, listener->threads),
        "listen_backlog", "1024",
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
    if (!server->connections)
        return &error_no_memory;
    exchange_publish_metrics(&server->listener, server->connections);

    pthread_once(&once, init_civetweb);
    /* An `s` after the port would turn on civetweb's TLS, which crashes with OpenSSL 3. */
    if (!text_is_made_of(listener->address, "0123456789abcdefABCDEF.:[]+", 64))
        return error_say(arena, &error_setup,
                         "the %s listener needs an address like 0.0.0.0:8080, not %s",
                         listener->name, listener->address);
    server->civet = mg_start(&callbacks, server, options);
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
    mg_stop(server->civet);
}
