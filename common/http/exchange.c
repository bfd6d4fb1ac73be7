#include "common/http/exchange.h"

#include <stdio.h>
#include <string.h>

#include <civetweb.h>

#include "common/base/clock.h"
#include "common/http/connections.h"
#include "common/http/framing.h"
#include "common/http/trace.h"
#include "common/metrics/metrics.h"

#define MAX_REQUEST_ID_CHARS 64
#define OWN_HEAD_BYTES 320 /* enough for the lines that every reply has */
#define SMALL_PIECE_BYTES 512
#define MAX_LINGER_BYTES (4 * MIB)

static struct metric requests_total = METRIC_COUNTER(
    "tenantgate_http_requests_total", "HTTP requests answered.", "listener", "route", "status");
static struct metric request_duration =
    METRIC_HISTOGRAM("tenantgate_http_request_duration_seconds", "Time to answer an HTTP request.",
                     "listener", "route");

void exchange_publish_metrics(const struct listener *listener, struct connections *connections)
{
    connections_publish(connections, listener->name);
    for (const struct route *route = listener->routes; route->method; route++) {
        metric_declare(&requests_total, LIST(listener->name, route->path, "500"));
        metric_declare(&requests_total, LIST(listener->name, route->path, "503"));
    }
}

static const char *choose_id(const struct listener *listener, const struct request *req)
{
    const char *given = listener->adopts_request_id ? request_header(req, "X-Request-Id") : NULL;

    if (text_is_made_of(given, STR_ALPHANUMERIC "-", MAX_REQUEST_ID_CHARS))
        return given;
    return ordered_id(req->arena);
}

static struct trace read_trace(const struct request *req)
{
    struct str parent;

    if (!request_header(req, "traceparent"))
        return (struct trace){0};
    parent = str_trim(str_of(request_header_lines(req, "traceparent", ",")));
    return trace_parse(req->arena, str_copy(req->arena, parent),
                       request_header_lines(req, "tracestate", ","));
}

static void render(const struct listener *listener, struct request *req, const struct error *error)
{
    if (error->status == 503)
        reply_header(req, "Retry-After", "1");
    if (req->route && req->route->render_error)
        req->route->render_error(req, error);
    else
        listener->render_error(req, error);
}

static bool client_wants_keep_alive(const struct request *req)
{
    const char *wish = request_header(req, "Connection");

    return wish ? strcasestr(wish, "keep-alive") != NULL
                : text_equal(mg_get_request_info(req->civet)->http_version, "1.1");
}

/* An HTTP/1.0 client learns where a stream ends from the connection's closing. */
static bool takes_chunks(const struct request *req)
{
    return text_equal(mg_get_request_info(req->civet)->http_version, "1.1");
}

static bool may_keep_alive(const struct request *req)
{
    return client_wants_keep_alive(req) && !req->has_unread_body && !*req->exchange->draining &&
           !req->reply.is_standing && !connections_are_crowded(req->exchange->connections);
}

static struct str serialize(const struct request *req, bool keep_alive)
{
    int status = req->reply.status;
    struct buf out = buf_new(req->arena);

    if (!buf_reserve(&out, OWN_HEAD_BYTES + req->reply.headers.len + req->reply.body.len))
        return str_of("");
    buf_add(&out, "HTTP/1.1 ");
    buf_add_int(&out, status);
    buf_add_char(&out, ' ');
    buf_add(&out, mg_get_response_code_text(NULL, status));
    buf_add(&out, keep_alive ? "\r\nConnection: keep-alive" : "\r\nConnection: close");
    buf_add(&out,
            "\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nX-Request-Id: ");
    buf_add(&out, req->id);
    if (req->reply.is_stream) {
        buf_add(&out, takes_chunks(req) ? "\r\nTransfer-Encoding: chunked" : "");
    } else if (status != 204) {
        buf_add(&out, "\r\nContent-Length: ");
        buf_add_int(&out, (int64_t)req->reply.body.len);
    }
    buf_add(&out, "\r\n");
    buf_add_str(&out, buf_str(&req->reply.headers));
    buf_add(&out, "\r\n");
    if (!text_equal(req->method, "HEAD"))
        buf_add_str(&out, req->reply.body);
    return buf_str(&out);
}

/* One write, so that the head and the body travel together. */
static bool send_bytes(const struct exchange *exchange, struct str bytes, bool keep_alive)
{
    bool was_sent;

    connection_limit_writing(exchange->connection);
    was_sent = mg_write(exchange->civet, bytes.data, bytes.len) == (int)bytes.len;
    if (!was_sent || !keep_alive)
        mg_disable_connection_keep_alive(exchange->civet);
    return was_sent;
}

static void stream_bytes(struct request *req, struct str bytes, bool keep_alive)
{
    req->is_cut_off = req->is_cut_off || arena_failed(req->arena) ||
                      !send_bytes(req->exchange, bytes, keep_alive);
    connection_lift_limit(req->connection);
}

void reply_begin_stream(struct request *req, const char *media_type)
{
    bool keep_alive = may_keep_alive(req) && takes_chunks(req);

    respond(req, 200, media_type, NULL);
    req->reply.is_stream = true;
    stream_bytes(req, serialize(req, keep_alive), keep_alive);
    /* If not even the head was sent, there can still be a refusal. */
    req->reply.is_stream = !arena_failed(req->arena);
}

/* A stream may last for hours, so a piece takes nothing from the request's arena. */
bool reply_stream(struct request *req, struct str bytes)
{
    char chunk[SMALL_PIECE_BYTES + sizeof("ffffffffffffffff\r\n\r\n")];
    size_t head;

    if (!bytes.len)
        return !req->is_cut_off;
    head = (size_t)snprintf(chunk, sizeof(chunk), "%zx\r\n", bytes.len);
    if (!takes_chunks(req)) {
        stream_bytes(req, bytes, true);
    } else if (bytes.len <= SMALL_PIECE_BYTES) {
        memcpy(chunk + head, bytes.data, bytes.len);
        memcpy(chunk + head + bytes.len, "\r\n", sizeof("\r\n"));
        stream_bytes(req, (struct str){chunk, head + bytes.len + strlen("\r\n")}, true);
    } else {
        stream_bytes(req, (struct str){chunk, head}, true);
        stream_bytes(req, bytes, true);
        stream_bytes(req, str_of("\r\n"), true);
    }
    return !req->is_cut_off;
}

/* Without its last chunk, a client can tell that a stream was cut short. */
static void end_stream(struct request *req)
{
    if (takes_chunks(req))
        stream_bytes(req, str_of("0\r\n\r\n"), true);
    if (req->is_cut_off || *req->exchange->draining)
        mg_disable_connection_keep_alive(req->civet);
}

static void send_out_of_memory(const struct exchange *exchange)
{
    send_bytes(exchange,
               str_of("HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\n"
                      "Cache-Control: no-store\r\nContent-Length: 0\r\n\r\n"),
               false);
}

static void send_last_resort(const struct request *req)
{
    struct str body = str_of(req->reply.last_resort);
    char head[192];

    (void)snprintf(head, sizeof(head),
                   "HTTP/1.1 500 Internal Server Error\r\nConnection: close\r\n"
                   "Cache-Control: no-store\r\nContent-Type: application/json\r\n"
                   "Content-Length: %zu\r\n\r\n",
                   body.len);
    if (send_bytes(req->exchange, str_of(head), false))
        send_bytes(req->exchange, body, false);
}

/* Closing with unread input resets the connection, which can destroy our refusal before the client
 * reads it. So take a bounded amount more, for a bounded time. */
static void linger(const struct exchange *exchange)
{
    char scrap[4 * KIB];

    connection_limit_lingering(exchange->connection);
    for (size_t taken = 0; taken < MAX_LINGER_BYTES; taken += sizeof(scrap))
        if (mg_read(exchange->civet, scrap, sizeof(scrap)) <= 0)
            break;
}

static void record(const struct listener *listener, const struct request *req,
                   const struct error *error, int64_t elapsed_us)
{
    const char *route = req->route ? req->route->path : "unmatched";
    int status = req->reply.status;
    const char digits[] = {(char)('0' + status / 100), (char)('0' + status / 10 % 10),
                           (char)('0' + status % 10), '\0'};
    /* The route's pattern stands in for the path, and the query is left out: both can hold secrets.
     */
    struct log_field fields[REQUEST_MAX_NOTES + 8] = {
        LOG_TEXT("method", req->route ? req->method : NULL),
        LOG_TEXT("route", route),
        LOG_INT("status", status),
        LOG_INT("duration_us", elapsed_us),
        LOG_TEXT("error", error ? error->code : NULL),
        LOG_TEXT("reason", error ? error->message : NULL),
        LOG_TEXT("cause", error ? error->cause : NULL),
    };

    memcpy(&fields[7], req->notes, req->note_count * sizeof(req->notes[0]));
    log_write(listener->quiet ? LOG_DEBUG
              : status >= 500 ? LOG_ERROR
                              : LOG_INFO,
              "request", fields);
    metric_add(&requests_total, LIST(listener->name, route, digits), 1);
    if (!req->reply.is_standing)
        metric_observe_us(&request_duration, LIST(listener->name, route), elapsed_us);
}

static void serve(const struct exchange *exchange, struct request *req)
{
    const struct listener *listener = exchange->listener;
    int64_t started_us = clock_us();
    const struct error *error = framing_check(req->arena, req->civet, &req->has_unread_body);
    bool keep_alive = !error;
    struct str reply;

    if (!error)
        error = router_dispatch(listener->routes, req, exchange->refusal);
    if (error)
        render(listener, req, error);
    if (req->reply.is_stream) {
        req->reply.status = 200;
        record(listener, req, error, clock_us() - started_us);
        end_stream(req);
        return;
    }
    keep_alive = keep_alive && may_keep_alive(req);
    reply = serialize(req, keep_alive);
    if (arena_failed(req->arena)) {
        error = &error_no_memory;
        req->reply.status = req->reply.last_resort ? 500 : error->status;
    }
    /* Logged first, so that whoever holds a reply's request id can find it. */
    record(listener, req, error, clock_us() - started_us);
    if (!arena_failed(req->arena))
        send_bytes(exchange, reply, keep_alive);
    else if (req->reply.last_resort)
        send_last_resort(req);
    else
        send_out_of_memory(exchange);
    if (req->has_unread_body)
        linger(exchange);
}

void exchange_run(const struct exchange *exchange)
{
    const struct mg_request_info *info = mg_get_request_info(exchange->civet);
    struct arena *arena = arena_new(exchange->listener->request_memory);
    struct request req = {
        .arena = arena,
        .app = exchange->listener->app,
        .method = info->request_method,
        .path = info->local_uri_raw,
        .charge.budget = exchange->listener->budget,
        .reply = {.status = 500, .headers = buf_new(arena)},
        .exchange = exchange,
        .civet = exchange->civet,
        .connection = exchange->connection,
    };

    if (!arena) {
        send_out_of_memory(exchange);
        return;
    }
    req.id = choose_id(exchange->listener, &req);
    log_set_request_id(req.id);
    trace_set(read_trace(&req));
    serve(exchange, &req);
    trace_set((struct trace){0});
    log_set_request_id(NULL);
    arena_free(arena);
    charge_release(&req.charge);
}
