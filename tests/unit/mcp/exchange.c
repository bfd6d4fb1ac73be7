#include "common/mcp/exchange.h"

#include "common/mcp/protocol.h"
#include "tests/unit/support/mock.h"
#include "tests/unit/support/unit.h"

#define PATIENCE_MS 60000
#define MESSAGE_LIMIT 200
#define STREAM_HEAD \
    "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n"
#define NOTICE "data: {\"jsonrpc\":\"2.0\",\"method\":\"notice\"}\n\n"

static struct mock *mock;
static struct mcp_server server;
static struct mcp_exchange exchange;
static const cJSON *message;

static void aim_at_mock(struct arena *arena, const char *revision)
{
    mock = mock_new(arena);
    server = (struct mcp_server){
        .base = {.url = mock_url(mock, "/mcp"), .max_reply_bytes = MESSAGE_LIMIT},
        .limits = JSON_DEFAULT_LIMITS,
        .revision = revision,
    };
    ASSERT_OK(http_client_new(arena, &server.http));
}

static void begin(struct arena *arena)
{
    ASSERT_OK(mcp_send_request(&server, arena, (struct mcp_request){.method = "ask"}, &exchange));
}

static const char *response(struct arena *arena)
{
    return quoted(
        text_format(arena, "{'jsonrpc':'2.0','id':'%s','result':{}}", json_text(exchange.id)));
}

static const struct error *receive(struct arena *arena)
{
    return mcp_receive(&exchange, arena, PATIENCE_MS, &message);
}

static void expect_response(struct arena *arena)
{
    ASSERT_OK(receive(arena));
    ASSERT(mcp_is_response(&exchange, message));
}

TEST(a_modern_request_repeats_its_body_in_headers)
{
    struct mcp_request request = {
        .method = "tools/call",
        .params = json_from("{'name':'gr\u00fc\u00df','arguments':{'region':'eu','none':''}}"),
        .input_schema = json_from(
            "{'properties':{'region':{'x-mcp-header':'Region'},'none':{'x-mcp-header':'None'}}}"),
    };

    aim_at_mock(arena, MCP_MODERN);
    ASSERT_OK(mcp_send_request(&server, arena, request, &exchange));
    mock_reply(mock, 200, response(arena));
    expect_response(arena);
    ASSERT_HAS(mock_request(mock, 0), "Mcp-Method: tools/call\r\n");
    ASSERT_HAS(mock_request(mock, 0), "Mcp-Name: =?base64?Z3LDvMOf?=\r\n");
    ASSERT_HAS(mock_request(mock, 0), "Mcp-Param-Region: eu\r\n");
    ASSERT_HAS(mock_request(mock, 0), "Mcp-Param-None:\r\n");
    ASSERT_HAS(mock_request(mock, 0), quoted("clientCapabilities':{}"));
}

TEST(a_connection_serves_the_next_request_but_a_dead_one_gets_no_second_copy)
{
    aim_at_mock(arena, MCP_MODERN);
    begin(arena);
    mock_reply(mock, 200, response(arena));
    expect_response(arena);
    mcp_finish(&exchange);

    begin(arena);
    mock_send_and_close(mock, "");
    ASSERT_ERROR(receive(arena), error_http_failed, "closed before the reply");
    ASSERT(exchange.was_sent);
    ASSERT_INT(mock_requests(mock), 2);
}

TEST(messages_come_while_the_stream_is_open)
{
    aim_at_mock(arena, MCP_MODERN);
    begin(arena);
    mock_send(mock, "HTTP/1.1 103 Early Hints\r\n\r\n" STREAM_HEAD NOTICE NOTICE);
    for (int i = 0; i < 2; i++) {
        ASSERT_OK(receive(arena));
        ASSERT_TEXT(json_get_text(message, "method"), "notice");
    }
    ASSERT_OK(mcp_receive(&exchange, arena, 1, &message));
    ASSERT(!message);
    mcp_hang_up(&exchange);
    AWAIT(mock_closes(mock) == 1);
}

TEST(a_legacy_stream_is_resumed_where_it_broke_off)
{
    aim_at_mock(arena, MCP_NEWEST_LEGACY);
    server.session = "s-1";
    begin(arena);
    mock_send_and_close(mock, STREAM_HEAD "id: e-1\nretry: 1\ndata:\n\ndata: {");
    mock_send(mock, text_format(arena, STREAM_HEAD "data: %s\n\n", response(arena)));
    expect_response(arena);
    ASSERT_HAS(mock_request(mock, 1), "GET /mcp ");
    ASSERT_HAS(mock_request(mock, 1), "Last-Event-ID: e-1\r\n");
    ASSERT_HAS(mock_request(mock, 1), "Mcp-Session-Id: s-1\r\n");
}

TEST(a_refusal_to_resume_does_not_look_like_a_refusal_of_the_request)
{
    aim_at_mock(arena, MCP_NEWEST_LEGACY);
    begin(arena);
    mock_send_and_close(mock, STREAM_HEAD "id: e-1\ndata:\n\n");
    mock_reply(mock, 404, "{}");
    ASSERT_ERROR(receive(arena), error_mcp_ended, "");
    ASSERT(exchange.status == 200 && exchange.was_sent);
}

static const struct error *recover_once(void *context, int status, const char *challenge)
{
    int *count = context;

    ASSERT_INT(status, 401);
    ASSERT_TEXT(challenge, "Basic, Bearer");
    return ++*count == 1 ? NULL : &error_unauthorized;
}

TEST(a_challenge_is_answered_until_the_callback_gives_up)
{
    static const char refusal[] = "HTTP/1.1 401 No\r\nWWW-Authenticate: Basic\r\n"
                                  "WWW-Authenticate: Bearer\r\nContent-Length: 0\r\n\r\n";
    int count = 0;

    aim_at_mock(arena, MCP_MODERN);
    server.recover = recover_once;
    server.context = &count;
    begin(arena);
    mock_send(mock, refusal);
    mock_reply(mock, 200, response(arena));
    expect_response(arena);

    begin(arena);
    mock_send(mock, refusal);
    ASSERT_ERROR(receive(arena), error_unauthorized, "");
    ASSERT_INT(mock_requests(mock), 3);
}

TEST(a_challenge_to_resuming_leaves_the_request_accepted)
{
    static const char refusal[] = "HTTP/1.1 401 No\r\nWWW-Authenticate: Basic, Bearer\r\n"
                                  "Content-Length: 0\r\n\r\n";
    int count = 0;

    aim_at_mock(arena, MCP_NEWEST_LEGACY);
    server.recover = recover_once;
    server.context = &count;
    begin(arena);
    mock_send_and_close(mock, STREAM_HEAD "id: e-1\ndata:\n\n");
    mock_send(mock, refusal);
    mock_send(mock, refusal);
    ASSERT_ERROR(receive(arena), error_unauthorized, "");
    ASSERT_HAS(mock_request(mock, 2), "GET /mcp ");
    ASSERT(exchange.status == 200 && exchange.was_sent);
}

#define JSON_HEAD(status) "HTTP/1.1 " status "\r\nContent-Type: application/json\r\n\r\n"
#define FIFTY "01234567890123456789012345678901234567890123456789"
#define TOO_MUCH FIFTY FIFTY FIFTY FIFTY FIFTY

static const struct {
    const char *bytes;
    const struct error *kind;
} faults[] = {
    {JSON_HEAD("200 OK") "<html>", &error_mcp_garbage},
    {JSON_HEAD("200 OK") "{'result':{}}", &error_mcp_garbage},
    {JSON_HEAD("200 OK") "{'jsonrpc':'2.0','result':7}", &error_mcp_garbage},
    {JSON_HEAD("200 OK") TOO_MUCH, &error_http_too_large},
    {JSON_HEAD("202 Accepted"), &error_mcp_ended},
    {JSON_HEAD("302 Found"), &error_mcp_status},
    {JSON_HEAD("500 Oops") "{'jsonrpc':'2.0','id':1,'result':{}}", &error_mcp_status},
    {STREAM_HEAD "data: {\n\n", &error_mcp_garbage},
    {STREAM_HEAD "id: 1\n: only a comment\n\n", &error_mcp_ended},
    {STREAM_HEAD "data: " TOO_MUCH, &error_http_too_large},
    {STREAM_HEAD ": " TOO_MUCH, &error_http_too_large},
    {"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{", &error_http_failed},
    {"SSH-2.0\r\n", &error_http_failed},
};

TEST_EACH(what_is_no_message_is_an_error, faults)
{
    aim_at_mock(arena, MCP_MODERN);
    begin(arena);
    mock_send_and_close(mock, quoted(row->bytes));
    ASSERT_ERROR(receive(arena), *row->kind, "");
    ASSERT(!message);
}

TEST(messages_share_a_limit_on_values)
{
    size_t values_left = 5; /* each notice has 3 */

    aim_at_mock(arena, MCP_MODERN);
    server.values_left = &values_left;
    begin(arena);
    mock_send(mock, STREAM_HEAD NOTICE NOTICE);
    ASSERT_OK(receive(arena));
    ASSERT_ERROR(receive(arena), error_http_too_large, "too many JSON values");
}
