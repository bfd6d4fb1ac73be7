#include "services/gateway/mcp/transport.h"

#include <string.h>

#include "common/http/trace.h"
#include "services/gateway/cors.h"
#include "services/gateway/identity/connections.h"
#include "services/gateway/mcp/events.h"
#include "services/gateway/mcp/methods.h"
#include "services/gateway/mcp/session.h"
#include "services/gateway/mcp/signals.h"
#include "services/gateway/oauth/errors.h"
#include "services/gateway/oauth/metadata.h"
#include "services/gateway/oauth/resource.h"
#include "services/gateway/streams/stream.h"
#include "services/gateway/tools/call.h"

#define MAX_BATCH 20
#define MAX_VALUES 100000

/* The principal of a request to an endpoint. */
struct visit {
    struct caller caller;
    int64_t deadline_ms;
    struct mcp_message message; /* the one being answered */
};

const struct error *mcp_guard(struct request *req)
{
    struct visit *visit = ARENA_NEW(req->arena, struct visit);
    const struct endpoint *endpoint;
    const struct error *error;

    if (!visit)
        return &error_no_memory;
    TRY(cors_allow_listed(req));
    TRY(resource_in_path(req, &endpoint));
    error = caller_authenticate(req, endpoint, &visit->caller);
    if (error_is(error, &error_invalid_token))
        connection_note_refused_token(req, request_credential(req, "Bearer"));
    TRY(error);
    req->principal = visit;
    return NULL;
}

/* GET and DELETE are for a legacy client's session. */
static const struct error *read_session(struct request *req, struct mcp_message **out)
{
    const char *version = request_header(req, "MCP-Protocol-Version");
    struct visit *visit = req->principal;
    bool is_offered = session_is_offered(visit->caller.endpoint);

    *out = &visit->message;
    **out = (struct mcp_message){.req = req,
                                 .caller = &visit->caller,
                                 .revision = version ? version : MCP_OLDEST,
                                 .deadline_ms = call_deadline(req)};
    session_read(*out);
    if (is_offered && *(*out)->session && mcp_is_legacy((*out)->revision))
        return signals_admit(*out);
    reply_header(req, "Allow", "POST");
    return error_say(req->arena, &error_method, "Use POST: %s.",
                     is_offered ? "GET and DELETE need the Mcp-Session-Id that initialize gave"
                                : "this server has no sessions and no standing stream");
}

const struct error *mcp_get(struct request *req)
{
    struct mcp_message *m;

    TRY(read_session(req, &m));
    return stream_hold_legacy(m);
}

const struct error *mcp_delete(struct request *req)
{
    struct mcp_message *m;

    TRY(read_session(req, &m));
    TRY(session_end(m));
    return respond_empty(req, 200);
}

/* Accept is often absent or wrong, so nothing is refused over it. */
static bool accepts_only_streams(const struct request *req)
{
    const char *accept = text_lower(req->arena, request_header_lines(req, "Accept", ","));

    return strstr(accept, "text/event-stream") && !strstr(accept, "application/") &&
           !strstr(accept, "*/*");
}

static const struct error *send_answer(struct request *req, int status, const char *answer)
{
    if (req->reply.is_stream) {
        events_send_text(req, req->arena, answer);
        return NULL;
    }
    if (status != 200 || !accepts_only_streams(req))
        return respond(req, status, "application/json", answer);
    return respond(req, status, "text/event-stream", text_format(req->arena, EVENT_FORMAT, answer));
}

static const char *print_result(const struct mcp_message *m)
{
    struct arena *arena = m->req->arena;

    return json_print(arena, JSON(arena, J_TEXT("jsonrpc", "2.0"), J_VALUE("id", m->id),
                                  J_VALUE("result", m->result)));
}

static const char *print_error(struct request *req, const struct mcp_message *m,
                               const struct error *error)
{
    /* JSON-RPC gives an unreadable id as null. From 2025-11-25 on, MCP leaves it out. */
    bool omits_id = list_contains(LIST(MCP_MODERN, MCP_NEWEST_LEGACY),
                                  request_header(req, "MCP-Protocol-Version"));
    struct arena *arena = req->arena;
    const cJSON *detail = JSON(arena, J_INT("code", mcp_error_code(error)),
                               J_TEXT("message", error->message), J_VALUE("data", m->error_data));

    return json_print(arena,
                      JSON(arena, J_TEXT("jsonrpc", "2.0"),
                           m->id ? J_VALUE("id", m->id) : J_RAW("id", omits_id ? NULL : "null"),
                           J_VALUE("error", detail)));
}

void mcp_render_error(struct request *req, const struct error *error)
{
    static const struct mcp_message unread;
    const struct visit *visit = req->principal;
    const struct mcp_message *m = visit ? &visit->message : &unread;
    /* To a legacy client, a 404 means "initialize again". */
    int status = error_is(error, &mcp_method_not_found) && !m->is_modern ? 200 : error->status;

    if (!req->reply.is_stream && (status == 401 || error_is(error, &error_insufficient_scope))) {
        reply_header(req, "WWW-Authenticate",
                     metadata_challenge(req, error == &error_no_token ? NULL : error));
        oauth_render_error(req, error);
    } else {
        send_answer(req, status, print_error(req, m, error));
    }
}

static const struct error *read_message(struct request *req, const cJSON *json,
                                        struct mcp_message *out)
{
    const struct visit *visit = req->principal;

    *out = (struct mcp_message){
        .req = req, .caller = &visit->caller, .deadline_ms = visit->deadline_ms};
    return mcp_message_read(out, json);
}

static const struct error *check_batch(struct request *req, const cJSON *batch)
{
    const char *version = request_header(req, "MCP-Protocol-Version");
    const cJSON *item;

    if (version && !text_equal(version, MCP_OLDEST))
        return error_say(req->arena, &mcp_invalid_request,
                         "Only revision " MCP_OLDEST " has batches.");
    if (json_count(batch) < 1 || json_count(batch) > MAX_BATCH)
        return error_say(req->arena, &mcp_invalid_request, "A batch must have 1 to %d messages.",
                         MAX_BATCH);
    cJSON_ArrayForEach(item, batch)
        if (text_equal(json_get_text(item, "method"), "initialize") ||
            json_get(json_get(json_get(item, "params"), "_meta"), MCP_META("protocolVersion")))
            return error_say(req->arena, &mcp_invalid_request,
                             "A batch may not hold initialize, or a modern request.");
    return NULL;
}

/* A batch has the time and the memory of one call. */
static const struct error *check_room(const struct mcp_message *m, size_t bytes_so_far)
{
    const char *limit = NULL;

    if (clock_ms() >= m->deadline_ms)
        limit = "call_seconds";
    if (bytes_so_far > (size_t)config_of(m->req)->limits.backend_reply_bytes)
        limit = "backend_reply_bytes";
    return limit ? error_say(m->req->arena, &error_too_large,
                             "Not run: the batch has passed the %s limit. Send this by itself.",
                             limit)
                 : NULL;
}

/* Every failure stays with its own message. An HTTP error would make the client send the whole
 * batch again, with the writes that have already run. */
static const struct error *answer_batch(struct request *req, const cJSON *batch)
{
    struct trace of_request = trace_current();
    struct buf answers = buf_new(req->arena);
    size_t reply_bytes = 0;
    const cJSON *item;

    TRY(check_batch(req, batch));
    cJSON_ArrayForEach(item, batch) {
        struct mcp_message m;
        const struct error *error = read_message(req, item, &m);

        m.is_batched = true;
        if (!error && !m.id) {
            error = mcp_accept(&m);
            if (!error)
                continue;
        }
        if (!error)
            error = check_room(&m, answers.len > reply_bytes ? answers.len : reply_bytes);
        if (!error)
            error = mcp_dispatch(&m);
        reply_bytes += m.reply_bytes;
        buf_add(&answers, answers.len ? "," : "[");
        buf_add(&answers, error ? print_error(req, &m, error) : print_result(&m));
        trace_set(of_request);
    }
    if (!answers.len)
        return respond_empty(req, 202);
    buf_add(&answers, "]");
    return send_answer(req, 200, buf_text(&answers));
}

static const struct error *read_json(struct request *req, cJSON **out)
{
    const struct config *config = config_of(req);
    struct json_limits limits = {.depth = (size_t)config->limits.json_depth, .values = MAX_VALUES};
    const struct error *error;
    struct str body;

    if (!request_has_media_type(req, "application/json"))
        return error_say(req->arena, &error_media_type,
                         "The Content-Type must be application/json.");
    TRY(request_body(
        req, (struct body_limit){(size_t)config->limits.request_bytes, "request_bytes"}, &body));
    error = json_parse_within(req->arena, body, limits, out);
    return error_is(error, &error_bad_json)
               ? error_say(req->arena, &mcp_parse_error, "%s", error->message)
               : error;
}

const struct error *mcp_post(struct request *req)
{
    struct visit *visit = req->principal;
    struct mcp_message *m = &visit->message;
    cJSON *json;

    TRY(read_json(req, &json));
    visit->deadline_ms = call_deadline(req);
    if (json_kind(json) == JSON_ARRAY)
        return answer_batch(req, json);
    TRY(read_message(req, json, m));
    if (!m->id) {
        TRY(mcp_accept(m));
        return respond_empty(req, 202);
    }
    TRY(mcp_dispatch(m));
    return send_answer(req, 200, print_result(m));
}
