/* What keeps a listener's threads free, and how it stops. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdatomic.h>

#include "common/base/clock.h"
#include "common/http/sockets.h"
#include "tests/unit/support/serve.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/support/wire.h"

#define GET(path) "GET " path " HTTP/1.1\r\nHost: test\r\n\r\n"
#define POST "POST /read HTTP/1.1\r\nHost: test\r\n"
#define DRIP_MS 20

static atomic_bool is_held;
static atomic_bool may_go_on;

static const struct error *ping(struct request *req)
{
    return respond(req, 200, "text/plain", "pong");
}

static const struct error *read_body(struct request *req)
{
    struct str body;

    TRY(request_body(req, (struct body_limit){.bytes = MIB}, &body));
    return ping(req);
}

static const struct error *hold(struct request *req)
{
    is_held = true;
    AWAIT(may_go_on);
    return respond(req, 200, "text/plain", "finished");
}

static const struct error *send_app(struct request *req)
{
    return respond(req, 200, "text/plain", req->app);
}

static const struct route routes[] = {
    {"GET", "/ping", guard_anyone, ping, NULL},
    {"GET", "/hold", guard_anyone, hold, NULL},
    {"GET", "/large", guard_anyone, send_app, NULL},
    {"POST", "/read", guard_anyone, read_body, NULL},
    {0},
};

TEST(idle_connections_never_take_every_thread)
{
    int port = serve(arena, (struct listener){.routes = routes, .threads = 8});

    for (int i = 0; i < 24; i++) {
        struct wire wire = wire_connect(arena, port);
        struct wire_reply reply = wire_ask(wire, GET("/ping"));

        ASSERT_TEXT(reply.body, "pong");
        ASSERT_HAS(reply.head, i < 5 ? "Connection: keep-alive" : "Connection: close");
        ASSERT(i < 5 || wire_closes(wire));
    }
}

TEST(a_closed_connection_gives_its_place_back)
{
    int port = serve(arena, (struct listener){.routes = routes});

    for (int i = 0; i < 12; i++) {
        struct wire wire = wire_connect(arena, port);

        ASSERT_HAS(wire_ask(wire, GET("/ping")).head, "Connection: keep-alive");
        shutdown(wire.fd, SHUT_WR);
        ASSERT(wire_closes(wire));
    }
}

/* Its request has reached the handler, which waits for the body. */
static struct wire occupy(struct arena *arena, int port)
{
    struct wire wire = wire_connect(arena, port);

    ASSERT_INT(wire_ask(wire, POST "Expect: 100-continue\r\nContent-Length: 1\r\n\r\n").status,
               100);
    return wire;
}

TEST(a_full_listener_refuses_until_a_place_is_free)
{
    int port = serve(arena, (struct listener){.routes = routes, .threads = 48, .grace_ms = 1});
    struct wire wires[45];

    for (size_t i = 0; i < COUNT_OF(wires); i++)
        wires[i] = occupy(arena, port);
    for (int i = 0; i < 8; i++) {
        struct wire_reply reply = wire_get(arena, port, "/ping");

        ASSERT_INT(reply.status, 503);
        ASSERT_HAS(reply.head, "Retry-After: 1");
        ASSERT_HAS(reply.head, "Connection: close");
    }
    ASSERT_TEXT(wire_ask(wires[0], "x").body, "pong");
    AWAIT(wire_get(arena, port, "/ping").status == 200);
}

TEST(a_burst_waits_for_a_place)
{
    int port =
        serve(arena, (struct listener){.routes = routes, .threads = 16, .grace_ms = 3600000});
    struct wire first = occupy(arena, port);
    struct wire late;

    for (int i = 1; i < 15; i++)
        occupy(arena, port);
    late = wire_connect(arena, port);
    ASSERT(wire_send(late, GET("/ping")));
    ASSERT_TEXT(wire_ask(first, "x").body, "pong");
    ASSERT_TEXT(wire_read(late).body, "pong");
}

TEST(threads_that_were_put_to_sleep_serve_again)
{
    int port = serve(arena, (struct listener){.routes = routes, .threads = 40});
    struct wire wires[40];

    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < COUNT_OF(wires); i++)
            wires[i] = occupy(arena, port);
        for (size_t i = 0; i < COUNT_OF(wires); i++) {
            ASSERT_TEXT(wire_ask(wires[i], "x").body, "pong");
            shutdown(wires[i].fd, SHUT_WR);
        }
    }
}

static const struct {
    const char *start, *drip;
} slow_bodies[] = {
    {POST "Content-Length: 100000\r\n\r\n", "x"},
    {POST "Transfer-Encoding: chunked\r\n\r\n", "1\r\nx\r\n"},
};

/* Either drip would outlast the test's time limit. */
TEST_EACH(a_dripped_body_is_cut_and_its_neighbour_is_not, slow_bodies)
{
    int port = serve(arena, (struct listener){.routes = routes, .transfer_ms = 100});
    struct wire neighbour = wire_connect(arena, port);
    struct wire wire = wire_connect(arena, port);

    ASSERT_TEXT(wire_ask(neighbour, POST "Content-Length: 1\r\n\r\nx").body, "pong");
    ASSERT(wire_send(wire, row->start));
    while (!wire_has_news(wire) && wire_send(wire, row->drip))
        clock_sleep_ms(DRIP_MS);
    ASSERT_HAS(wire_read(wire).body, "came too slowly");
    ASSERT_TEXT(wire_ask(neighbour, GET("/ping")).body, "pong");
}

TEST(a_dripped_head_is_cut)
{
    struct wire wire = wire_connect(arena, serve(arena, (struct listener){.routes = routes}));

    ASSERT(wire_send(wire, "GET /ping HTTP/1.1\r\nX-Slow: "));
    while (!wire_has_news(wire) && wire_send(wire, "x"))
        clock_sleep_ms(DRIP_MS);
    ASSERT(wire_read_head(wire).status != 200);
}

TEST(a_client_that_takes_its_reply_slowly_loses_its_thread)
{
    int port =
        serve(arena, (struct listener){.routes = routes,
                                       .threads = 1,
                                       .transfer_ms = 100,
                                       .request_memory = 64 * MIB,
                                       .app = (void *)repeated(repeated("x", KIB), 16 * KIB)});
    struct wire slow = wire_connect(arena, port);
    struct wire next = wire_connect(arena, port);
    static char sip[64 * KIB];
    size_t taken = 0;
    ssize_t got;

    ASSERT(wire_send(slow, GET("/large")) && wire_send(next, GET("/ping")));
    ASSERT_INT(wire_read_head(slow).status, 200);
    while ((got = recv(slow.fd, sip, sizeof(sip), 0)) > 0) {
        taken += (size_t)got;
        clock_sleep_ms(wire_has_news(next) ? 0 : DRIP_MS);
    }
    ASSERT(taken < 16 * MIB);
    ASSERT_TEXT(wire_read(next).body, "pong");
}

static void find_far_end(void *context, const struct socket_ends *socket)
{
    struct socket_ends *wanted = context;

    if (socket->local_port == wanted->local_port && socket->peer_port)
        wanted->fd = socket->fd;
}

TEST(replies_are_not_held_back_by_nagle)
{
    int port = serve(arena, (struct listener){.routes = routes});
    struct wire wire = wire_connect(arena, port);
    struct socket_ends far_end = {.fd = -1, .local_port = port};
    int no_delay = 0;

    ASSERT_INT(wire_ask(wire, GET("/ping")).status, 200);
    sockets_visit(find_far_end, &far_end);
    ASSERT(getsockopt(far_end.fd, IPPROTO_TCP, TCP_NODELAY, &no_delay,
                      &(socklen_t){sizeof(no_delay)}) == 0);
    ASSERT(no_delay);
}

static struct server *start(struct arena *arena)
{
    struct listener listener = listener_for_test((struct listener){.routes = routes, .threads = 8});
    struct server *server;

    ASSERT_OK(server_start(arena, &listener, &server));
    return server;
}

static void *stop_patiently(void *server)
{
    server_stop(server, INT64_MAX);
    return NULL;
}

TEST(stopping_finishes_the_requests_in_flight)
{
    struct server *server = start(arena);
    int port = server_port(server);
    struct wire idle = wire_connect(arena, port);
    struct wire late = wire_connect(arena, port);
    struct wire busy = wire_connect(arena, port);
    pthread_t stopper;

    ASSERT_HAS(wire_ask(idle, GET("/ping")).head, "keep-alive");
    ASSERT_HAS(wire_ask(late, GET("/ping")).head, "keep-alive");
    ASSERT(wire_send(busy, GET("/hold")));
    AWAIT(is_held);
    ASSERT(pthread_create(&stopper, NULL, stop_patiently, server) == 0);
    AWAIT(!wire_can_connect(port));

    ASSERT_HAS(wire_ask(late, GET("/ping")).head, "Connection: close");
    may_go_on = true;
    ASSERT_TEXT(wire_read(busy).body, "finished");
    ASSERT(wire_closes(idle));
    pthread_join(stopper, NULL);
}

TEST(stopping_does_not_wait_past_its_deadline)
{
    struct server *server = start(arena);
    struct wire stalled = wire_connect(arena, server_port(server));

    ASSERT_INT(wire_ask(stalled, POST "Expect: 100-continue\r\nContent-Length: 9\r\n\r\n").status,
               100);
    server_stop(server, clock_ms() + 20);
    ASSERT(wire_closes(stalled));
}
