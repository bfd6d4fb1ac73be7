/* An HTTP/1.1 listener on civetweb, with its own threads. civetweb only moves bytes here: TLS,
 * routing, decoding, CORS, forms and files are all kept away from it. */
#pragma once

#include "common/http/router.h"

struct listener {
    const char *name;    /* for logs and metrics */
    const char *address; /* host:port */
    int threads;
    int grace_ms;    /* see admission.h; with 0, callers queue for a thread and are never refused */
    int transfer_ms; /* to receive a body, and to send a reply */
    size_t request_memory; /* the limit of each request's arena */
    struct budget *budget; /* for all its requests together; may be NULL */
    const struct route *routes;
    void *app;
    void (*render_error)(struct request *req, const struct error *error);
    bool adopts_request_id; /* continue the X-Request-Id of a calling service */
    bool quiet;             /* log requests at debug level */
};

struct server;

extern const struct error error_half_started;

/* The server's memory belongs to the arena, so call server_stop before freeing that. After
 * error_half_started, never free it: civetweb cannot stop the threads that did start. */
const struct error *server_start(struct arena *arena, const struct listener *listener,
                                 struct server **out) MUST_CHECK;
int server_port(const struct server *server);

/* Closes each connection after its next reply, so that callers move to other replicas. */
void server_shed(struct server *server);

/* Sheds, and refuses new connections. */
void server_drain(struct server *server);

/* Drains, waits until no request is in flight or the deadline passes, and stops. */
void server_stop(struct server *server, int64_t deadline_ms);
