#include "common/mcp/exchange.h"

#include "common/base/clock.h"
#include "common/base/utf8.h"
#include "common/mcp/mirror.h"
#include "common/mcp/protocol.h"

#define FINISH_MS 5
#define MIN_RESUME_MS 100
#define MAX_EVENT_ID_BYTES 1024
#define MAX_RETRY_AFTER_SECONDS ((int64_t)366 * 86400)
#define READ_AHEAD_BYTES (2 * MIB) /* what libcurl may take from a socket in one go */

const struct error error_mcp_status =
    ERROR_KIND(502, "mcp_status", "The MCP server refused the request.");
const struct error error_mcp_garbage =
    ERROR_KIND(502, "mcp_garbage", "The MCP server sent something that is not JSON-RPC.");
const struct error error_mcp_ended =
    ERROR_KIND(502, "mcp_ended", "The MCP server's reply ended early.");

bool mcp_is_modern(const struct mcp_server *server)
{
    return text_equal(server->revision, MCP_MODERN);
}

const cJSON *mcp_client_info(struct arena *arena)
{
    return JSON(arena, J_TEXT("name", "tenantgate"), J_TEXT("version", TENANTGATE_VERSION));
}

static cJSON *usual_headers(const struct mcp_server *server, struct arena *arena)
{
    return JSON(arena, J_TEXT("Accept", "application/json, text/event-stream"),
                J_TEXT("MCP-Protocol-Version", server->revision),
                J_TEXT("Mcp-Session-Id", server->session));
}

/* NULL if the arena has failed. */
static const char *const *header_lines(struct arena *arena, const char *const *first,
                                       const cJSON *more)
{
    size_t count = list_length(first);
    const char **lines = ARENA_ARRAY(arena, const char *, count + json_count(more) + 1);
    const cJSON *header;

    if (!lines)
        return NULL;
    for (size_t i = 0; i < count; i++)
        lines[i] = first[i];
    /* curl's way to write an empty header is "Name;". */
    cJSON_ArrayForEach(header, more)
        lines[count++] = text_format(arena, "%s%s%s", header->string,
                                     *json_text(header) ? ": " : ";", json_text(header));
    return lines;
}

static const struct error *open_stream(struct mcp_exchange *x)
{
    const struct mcp_server *server = x->server;
    struct http_call call = x->call;

    http_stream_close(x->stream);
    x->has_head = false;
    x->piece = (struct http_piece){0};
    x->resumes_at_ms = 0;
    sse_restart(&x->events);
    if (server->authorize)
        TRY(server->authorize(server->context, &call));
    return http_stream_open(server->http, x->arena, &call, &x->stream);
}

static void aim(struct mcp_exchange *x, const char *method, const cJSON *headers, const cJSON *body)
{
    x->call = x->server->base;
    x->call.method = method;
    x->call.headers = header_lines(x->arena, x->server->base.headers, headers);
    x->call.body = body ? json_print(x->arena, body) : NULL;
    x->call.media_type = body ? "application/json" : NULL;
    x->call.max_reply_bytes += READ_AHEAD_BYTES;
    x->call.repeatable = true;
}

static struct mcp_exchange new_exchange(const struct mcp_server *server, struct arena *arena)
{
    return (struct mcp_exchange){
        .server = server, .arena = arena, .body = buf_new(arena), .events = sse_new(arena)};
}

static void add_modern_parts(const struct mcp_exchange *x, const struct mcp_request *request,
                             cJSON *meta, cJSON *headers)
{
    struct arena *arena = x->arena;
    const cJSON *capabilities = x->server->capabilities;
    const char *name = json_get_text(request->params, mcp_named_member(request->method));

    json_add(arena, meta, J_TEXT(MCP_META("protocolVersion"), MCP_MODERN));
    json_add(arena, meta, J_VALUE(MCP_META("clientInfo"), mcp_client_info(arena)));
    json_add(arena, meta,
             J_VALUE(MCP_META("clientCapabilities"),
                     capabilities ? capabilities : json_new_object(arena)));
    json_add(arena, headers, J_TEXT("Mcp-Method", request->method));
    json_add(arena, headers, J_TEXT("Mcp-Name", name ? mirror_value(arena, str_of(name)) : NULL));
    mirror_arguments(arena, request->input_schema, json_get(request->params, "arguments"), headers);
}

const struct error *mcp_send_request(const struct mcp_server *server, struct arena *arena,
                                     struct mcp_request request, struct mcp_exchange *out)
{
    cJSON *params = json_with_members_of(arena, request.params);
    cJSON *meta = json_with_members_of(arena, request.meta);
    cJSON *headers = usual_headers(server, arena);
    const cJSON *message;

    *out = new_exchange(server, arena);
    if (mcp_is_modern(server))
        add_modern_parts(out, &request, meta, headers);
    if (json_count(meta))
        json_add(arena, params, J_VALUE("_meta", meta));
    /* Replicas share a session, so a counter would not do. */
    message = JSON(arena, J_TEXT("jsonrpc", "2.0"), J_TEXT("id", random_id(arena)),
                   J_TEXT("method", request.method), J_VALUE("params", params));
    out->id = json_get(message, "id");
    aim(out, "POST", headers, message);
    out->call.repeatable = request.is_repeatable;
    return open_stream(out);
}

const struct error *mcp_send_message(const struct mcp_server *server, struct arena *arena,
                                     const cJSON *message, struct mcp_exchange *out)
{
    *out = new_exchange(server, arena);
    aim(out, "POST", usual_headers(server, arena), message);
    return open_stream(out);
}

const struct error *mcp_send_bare(const struct mcp_server *server, struct arena *arena,
                                  const char *http_method, struct mcp_exchange *out)
{
    *out = new_exchange(server, arena);
    aim(out, http_method, usual_headers(server, arena), NULL);
    return open_stream(out);
}

static void note_reply(struct mcp_exchange *x, const struct http_reply *reply)
{
    x->status = reply->status;
    x->session = http_stream_header(x->stream, "Mcp-Session-Id");
    if (!str_to_int(str_of(reply->retry_after), MAX_RETRY_AFTER_SECONDS, &x->retry_after_seconds))
        x->retry_after_seconds = 0;
}

/* A request that is being resumed was accepted, and no refusal to resume may say otherwise. */
static const struct error *take_head(struct mcp_exchange *x, const struct http_reply *reply)
{
    const struct mcp_server *server = x->server;

    x->has_head = true;
    x->is_event_stream =
        reply->status == 200 && text_equal_nocase(reply->media_type, "text/event-stream");
    if (!x->is_resumed)
        note_reply(x, reply);
    if (!server->recover || (reply->status != 401 && reply->status != 403))
        return NULL;
    TRY(server->recover(server->context, reply->status,
                        http_stream_header(x->stream, "WWW-Authenticate")));
    if (!x->is_resumed) {
        x->status = 0;
        x->was_sent = false;
    }
    return open_stream(x);
}

static const struct error *read_piece(struct mcp_exchange *x, int wait_ms)
{
    const struct error *error = http_stream_read(x->stream, wait_ms, &x->piece);
    const struct http_reply *reply = http_stream_reply(x->stream);

    x->bytes_read += x->piece.bytes.len;
    x->was_sent = x->was_sent || reply->sent;
    if (x->has_head || !reply->status)
        return error;
    TRY(take_head(x, reply));
    return x->has_head ? error : NULL;
}

static const struct error *check_size(const struct mcp_exchange *x, size_t bytes)
{
    size_t limit = x->server->base.max_reply_bytes;

    return bytes > limit ? error_because(x->arena, &error_http_too_large,
                                         "a message of over %zu bytes", limit)
                         : NULL;
}

static bool is_message(const cJSON *value)
{
    return text_equal(json_get_text(value, "jsonrpc"), "2.0") &&
           (json_get_text(value, "method") || json_kind(json_get(value, "result")) == JSON_OBJECT ||
            json_kind(json_get(value, "error")) == JSON_OBJECT);
}

static bool spend_values(const cJSON *value, size_t *left)
{
    if (!*left)
        return false;
    --*left;
    for (const cJSON *child = value->child; child; child = child->next)
        if (!spend_values(child, left))
            return false;
    return true;
}

static const struct error *parse(struct mcp_exchange *x, struct arena *arena, struct str text,
                                 const cJSON **out)
{
    const struct error *error;
    cJSON *value;

    x->bytes += text.len;
    error = json_parse_within(arena, utf8_without_bom(text), x->server->limits, &value);
    if (error_is(error, &error_no_memory))
        return error;
    if (error && str_trim(text).len && str_trim(text).data[0] == '{')
        return error_because(arena, &error_mcp_garbage, "%s", error->message);
    if (error || !is_message(value))
        return &error_mcp_garbage;
    if (x->server->values_left && !spend_values(value, x->server->values_left))
        return error_because(arena, &error_http_too_large, "too many JSON values in all");
    *out = value;
    return NULL;
}

static const struct error *take_event(struct mcp_exchange *x, struct arena *arena,
                                      const cJSON **out)
{
    struct str data;
    bool is_whole = sse_next(&x->events, &x->piece.bytes, &data);

    TRY(check_size(x, sse_held(&x->events)));
    return is_whole ? parse(x, arena, data, out) : NULL;
}

static const struct error *take_body(struct mcp_exchange *x, struct arena *arena, const cJSON **out)
{
    struct str text;
    const struct error *error;

    TRY(check_size(x, x->body.len + x->piece.bytes.len));
    buf_add_str(&x->body, x->piece.bytes);
    x->piece.bytes.len = 0;
    if (!x->piece.is_last)
        return NULL;
    text = str_trim(buf_str(&x->body));
    error = text.len ? parse(x, arena, text, out) : &error_mcp_ended;
    buf_clear(&x->body);
    if (x->status / 100 == 2 || (!error && json_get(*out, "error")))
        return error;
    *out = NULL;
    return error_because(arena, &error_mcp_status, "it answered %d", x->status);
}

static bool can_resume(const struct mcp_exchange *x)
{
    return x->id && x->is_event_stream && !mcp_is_modern(x->server) && x->events.last_id.len &&
           x->events.last_id.len <= MAX_EVENT_ID_BYTES &&
           text_is_printable(buf_text(&x->events.last_id));
}

static const struct error *resume(struct mcp_exchange *x, int wait_ms)
{
    int64_t pause_ms = x->events.retry_ms > MIN_RESUME_MS ? x->events.retry_ms : MIN_RESUME_MS;
    cJSON *headers;
    int64_t left_ms;

    if (!x->resumes_at_ms)
        x->resumes_at_ms = clock_ms() + pause_ms;
    left_ms = x->resumes_at_ms - clock_ms();
    if (left_ms > 0) {
        clock_sleep_ms(left_ms < wait_ms ? left_ms : wait_ms);
        return NULL;
    }
    headers = usual_headers(x->server, x->arena);
    json_add(x->arena, headers, J_TEXT("Last-Event-ID", buf_text(&x->events.last_id)));
    aim(x, "GET", headers, NULL);
    x->is_resumed = true;
    return open_stream(x);
}

static const struct error *step(struct mcp_exchange *x, struct arena *arena, int wait_ms,
                                const cJSON **out)
{
    if (!x->piece.bytes.len && x->piece.is_last)
        return can_resume(x) ? resume(x, wait_ms) : &error_mcp_ended;
    if (!x->piece.bytes.len)
        TRY(read_piece(x, wait_ms));
    if (!x->has_head)
        return NULL;
    if (x->is_resumed && !x->is_event_stream)
        return &error_mcp_ended;
    return x->is_event_stream ? take_event(x, arena, out) : take_body(x, arena, out);
}

const struct error *mcp_receive(struct mcp_exchange *x, struct arena *arena, int wait_ms,
                                const cJSON **message)
{
    int64_t deadline_ms = clock_ms() + wait_ms;
    int64_t left_ms = wait_ms;

    *message = NULL;
    do {
        TRY(step(x, arena, left_ms > 0 ? (int)left_ms : 0, message));
        left_ms = deadline_ms - clock_ms();
    } while (!*message && (left_ms > 0 || x->piece.bytes.len));
    return error_if_arena_failed(x->arena);
}

bool mcp_is_response(const struct mcp_exchange *x, const cJSON *message)
{
    const cJSON *id = json_get(message, "id");

    if (!message || json_get(message, "method"))
        return false;
    /* A server that could not read the request answers without an id. */
    return text_equal(json_text(id), json_text(x->id)) ||
           (json_get(message, "error") && (json_kind(id) <= JSON_NULL || x->status / 100 != 2));
}

void mcp_finish(struct mcp_exchange *x)
{
    if (x->stream && !x->piece.is_last && http_stream_read(x->stream, FINISH_MS, &x->piece)) {
        /* Only the connection is lost. */
    }
    mcp_hang_up(x);
}

void mcp_hang_up(struct mcp_exchange *x)
{
    http_stream_close(x->stream);
    x->stream = NULL;
    x->piece = (struct http_piece){.is_last = true};
    x->is_event_stream = false;
}
