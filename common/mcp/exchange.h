/* A client's half of Streamable HTTP, in either era: one request, and the messages that come back
 * for it, as one JSON body or as a stream. */
#pragma once

#include "common/http/stream.h"
#include "common/json/json.h"
#include "common/mcp/sse.h"

/* A server, and how we speak to it. */
struct mcp_server {
    struct http_client *http;
    /* Its url, any headers and credentials, connect_timeout_ms and sends_request_id. Here,
     * max_reply_bytes is the limit on one message. */
    struct http_call base;
    struct json_limits limits;
    const cJSON *capabilities; /* ours; NULL for none */
    const char *revision;      /* NULL until it is agreed */
    const char *session;       /* a legacy server's; may be NULL */
    size_t *values_left;       /* may be NULL; a limit over all messages, which each one lowers */
    bool (*must_stop)(void); /* may be NULL; ends a conversation of client.h before its deadline */

    /* Both may be NULL. The first adds credentials to each request. The second is given each 401 or
     * 403, with its WWW-Authenticate. Such a request had no effect, so unless that fails, it goes
     * again. */
    const struct error *(*authorize)(void *context, struct http_call *request);
    const struct error *(*recover)(void *context, int status, const char *challenge);
    void *context;
};

struct mcp_request {
    const char *method;
    const cJSON *params;       /* without _meta; this and the next two may be NULL */
    const cJSON *meta;         /* what _meta holds beside the modern era's own members */
    const cJSON *input_schema; /* of the tool that is called, for the headers that it asks for */
    bool is_repeatable;        /* see struct http_call */
};

struct mcp_exchange {
    const cJSON *id; /* NULL unless it began with a request */
    bool was_sent;   /* some of it may have reached the server */
    int status;      /* 0 until a head has come */
    int64_t retry_after_seconds;
    const char *session; /* that the reply named; may be NULL */
    size_t bytes;        /* of the messages so far */
    size_t bytes_read;   /* of those and all else in the reply */

    /* Its own. */
    const struct mcp_server *server;
    struct arena *arena;
    struct http_call call;
    struct http_stream *stream;
    struct http_piece piece;
    struct buf body;
    struct sse events;
    bool is_event_stream;
    bool has_head;
    bool is_resumed;
    int64_t resumes_at_ms;
};

/* Each is a 502. None quotes the server. */
extern const struct error error_mcp_status;  /* no 2xx, and no JSON-RPC error: see `status` */
extern const struct error error_mcp_garbage; /* something that is not JSON-RPC */
extern const struct error error_mcp_ended;   /* there will be no more messages */

/* Each of these begins an exchange, which then moves only within mcp_receive. The server must
 * outlive it. It closes with the arena, if not before. */
const struct error *mcp_send_request(const struct mcp_server *server, struct arena *arena,
                                     struct mcp_request request,
                                     struct mcp_exchange *out) MUST_CHECK;
/* A notification or a response, whole. */
const struct error *mcp_send_message(const struct mcp_server *server, struct arena *arena,
                                     const cJSON *message, struct mcp_exchange *out) MUST_CHECK;
/* Legacy only: GET opens the session's standing stream, and DELETE ends the session. */
const struct error *mcp_send_bare(const struct mcp_server *server, struct arena *arena,
                                  const char *http_method, struct mcp_exchange *out) MUST_CHECK;

/* The next message, in `arena`, or NULL if none came within `wait_ms`. Fails with one of the errors
 * above, with one of http_send's, or with what a callback gave. When a legacy server breaks off the
 * stream of a request and has numbered its events, that is resumed. */
const struct error *mcp_receive(struct mcp_exchange *x, struct arena *arena, int wait_ms,
                                const cJSON **message) MUST_CHECK;

/* Whether it has a result or an error for the exchange's request. */
bool mcp_is_response(const struct mcp_exchange *x, const cJSON *message);

/* After the response: gives the server a moment to end its reply, which keeps the connection. */
void mcp_finish(struct mcp_exchange *x);
/* Hangs up, which in the modern era cancels the request. */
void mcp_hang_up(struct mcp_exchange *x);

bool mcp_is_modern(const struct mcp_server *server);
const cJSON *mcp_client_info(struct arena *arena);
