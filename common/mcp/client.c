#include "common/mcp/client.h"

#include "common/base/clock.h"
#include "common/mcp/protocol.h"

#define PARTING_MS 2000
#define TICK_MS 100
#define MAX_SESSION_BYTES 2048

const struct error error_mcp_refused =
    ERROR_KIND(502, "mcp_refused", "The MCP server answered with an error.");

static const struct error *await(struct mcp_exchange *exchange, int64_t deadline_ms,
                                 const cJSON **message)
{
    bool (*must_stop)(void) = exchange->server->must_stop;
    int64_t left_ms;

    *message = NULL;
    while (!*message && (left_ms = deadline_ms - clock_ms()) > 0) {
        TRY(mcp_receive(exchange, exchange->arena, left_ms < TICK_MS ? (int)left_ms : TICK_MS,
                        message));
        if (must_stop && must_stop())
            return error_because(exchange->arena, &error_unavailable, "told to stop");
    }
    return *message
               ? NULL
               : error_because(exchange->arena, &error_http_timeout, "an MCP server timed out");
}

static const struct error *await_response(struct mcp_exchange *exchange, int64_t deadline_ms,
                                          const cJSON **message)
{
    for (;;) {
        TRY(await(exchange, deadline_ms, message));
        if (mcp_is_response(exchange, *message))
            return NULL;
        if (exchange->bytes > exchange->server->base.max_reply_bytes)
            return error_because(exchange->arena, &error_http_too_large, "too many messages");
        if (json_get(*message, "method") && mcp_is_id(json_get(*message, "id")))
            TRY(mcp_decline(exchange->server, exchange->arena, *message,
                            "There is nobody here to ask.", deadline_ms));
    }
}

const struct error *mcp_ask(const struct mcp_server *server, struct arena *arena,
                            struct mcp_request request, int64_t deadline_ms, struct mcp_answer *out)
{
    const cJSON *response = NULL;
    struct mcp_exchange exchange;
    const struct error *error = mcp_send_request(server, arena, request, &exchange);

    if (!error)
        error = await_response(&exchange, deadline_ms, &response);
    (error ? mcp_hang_up : mcp_finish)(&exchange);
    *out = (struct mcp_answer){.method = request.method,
                               .status = exchange.status,
                               .session = exchange.session,
                               .bytes = exchange.bytes};
    TRY(error);
    out->error = json_get(response, "error");
    if (json_kind(out->error) == JSON_OBJECT)
        return error_because(arena, &error_mcp_refused, "error %lld for %s",
                             (long long)json_get_int_or(out->error, "code", 0), request.method);
    out->error = NULL;
    out->result = json_get(response, "result");
    return NULL;
}

/* The right answer is a 202 without a body. */
static const struct error *await_receipt(struct mcp_exchange *exchange, int64_t deadline_ms)
{
    const cJSON *message;
    const struct error *error = await(exchange, deadline_ms, &message);

    mcp_hang_up(exchange);
    if (exchange->status / 100 == 2)
        return NULL;
    return error ? error
                 : error_because(exchange->arena, &error_mcp_status, "it answered %d",
                                 exchange->status);
}

const struct error *mcp_tell(const struct mcp_server *server, struct arena *arena,
                             const cJSON *message, int64_t deadline_ms)
{
    struct mcp_exchange exchange;

    TRY(mcp_send_message(server, arena, message, &exchange));
    return await_receipt(&exchange, deadline_ms);
}

const struct error *mcp_decline(const struct mcp_server *server, struct arena *arena,
                                const cJSON *request, const char *reason, int64_t deadline_ms)
{
    const cJSON *refusal = JSON(arena, J_INT("code", mcp_error_code(&mcp_method_not_found)),
                                J_TEXT("message", reason));
    bool is_ping = text_equal(json_get_text(request, "method"), "ping");

    return mcp_tell(
        server, arena,
        JSON(arena, J_TEXT("jsonrpc", "2.0"), J_VALUE("id", json_get(request, "id")),
             is_ping ? J_VALUE("result", json_new_object(arena)) : J_VALUE("error", refusal)),
        deadline_ms);
}

/* Legacy servers refuse a modern request in many ways, so only a modern answer counts. A proxy's
 * word that the server is down says nothing of its era. */
const struct error *mcp_discover(struct mcp_server *server, struct arena *arena,
                                 int64_t deadline_ms, struct mcp_answer *greeting)
{
    struct mcp_request request = {.method = "server/discover", .is_repeatable = true};
    const struct error *error;
    int status;

    server->revision = MCP_MODERN;
    server->session = NULL;
    error = mcp_ask(server, arena, request, deadline_ms, greeting);
    if (json_has_text(json_get(greeting->result, "supportedVersions"), MCP_MODERN))
        return NULL;
    server->revision = NULL;
    greeting->result = NULL;
    status = greeting->status;
    return !status || status == 401 || status == 403 || status == 429 || status > 501 ? error
                                                                                      : NULL;
}

static bool is_session_id(const char *text)
{
    return text_is_printable(text) && *text && str_of(text).len <= MAX_SESSION_BYTES;
}

const struct error *mcp_initialize(struct mcp_server *server, struct arena *arena,
                                   int64_t deadline_ms, struct mcp_answer *greeting)
{
    const cJSON *params =
        JSON(arena, J_TEXT("protocolVersion", MCP_NEWEST_LEGACY),
             J_VALUE("capabilities",
                     server->capabilities ? server->capabilities : json_new_object(arena)),
             J_VALUE("clientInfo", mcp_client_info(arena)));
    const char *revision;

    server->revision = NULL;
    server->session = NULL;
    TRY(mcp_ask(server, arena, (struct mcp_request){"initialize", params, .is_repeatable = true},
                deadline_ms, greeting));
    revision = json_get_text(greeting->result, "protocolVersion");
    if (!mcp_is_legacy(revision))
        return error_because(arena, &error_mcp_garbage, "it speaks none of the revisions %s",
                             list_join(arena, mcp_revisions, ", "));
    if (greeting->session && !is_session_id(greeting->session))
        return error_because(arena, &error_mcp_garbage,
                             "its session id is not 1 to %d bytes of ASCII", MAX_SESSION_BYTES);
    server->revision = revision;
    server->session = greeting->session;
    return mcp_tell(server, arena, mcp_notification(arena, "notifications/initialized", NULL),
                    deadline_ms);
}

const struct error *mcp_greet(struct mcp_server *server, struct arena *arena, int64_t deadline_ms,
                              struct mcp_answer *greeting)
{
    TRY(mcp_discover(server, arena, deadline_ms, greeting));
    return server->revision ? NULL : mcp_initialize(server, arena, deadline_ms, greeting);
}

void mcp_part(struct mcp_server *server, struct arena *arena)
{
    struct mcp_server leaving = *server;
    struct mcp_exchange exchange;

    leaving.recover = NULL;
    if (server->session && (mcp_send_bare(&leaving, arena, "DELETE", &exchange) ||
                            await_receipt(&exchange, clock_ms() + PARTING_MS))) {
        /* The server will end it. */
    }
    server->session = NULL;
}
