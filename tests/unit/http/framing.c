/* Where a request ends, as bytes on the wire. */
#include <string.h>
#include <sys/socket.h>

#include "tests/unit/support/serve.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/support/wire.h"

#define BODY_LIMIT 1000
#define HEAD_LIMIT (16 * KIB)
#define POST "POST /echo HTTP/1.1\r\nHost: test\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"
/* 34 bytes, to be sent as a body. */
#define NEXT_REQUEST "GET /ping HTTP/1.1\r\nHost: test\r\n\r\n"

static const struct error *echo(struct request *req)
{
    struct str body;

    TRY(request_body(req, (struct body_limit){BODY_LIMIT, "echo_bytes"}, &body));
    return respond(req, 200, "text/plain", body.data);
}

static const struct error *ping(struct request *req)
{
    return respond(req, 200, "text/plain", "pong");
}

static const struct route routes[] = {
    {"POST", "/echo", guard_anyone, echo, NULL},
    {"POST", "/ping", guard_anyone, ping, NULL},
    {"GET", "/ping", guard_anyone, ping, NULL},
    {0},
};

static struct wire connect_to_server(struct arena *arena)
{
    return wire_connect(arena, serve(arena, (struct listener){.routes = routes}));
}

static void assert_refused_and_closed(struct wire wire, int status, const char *reason)
{
    struct wire_reply reply = wire_read(wire);

    ASSERT_INT(reply.status, status);
    ASSERT_HAS(reply.head, "Connection: close\r\n");
    ASSERT_HAS(reply.body, reason);
    shutdown(wire.fd, SHUT_WR);
    ASSERT(wire_closes(wire));
}

static void assert_civetweb_refused(struct wire wire)
{
    ASSERT_INT(wire_read_head(wire).status / 100, 4);
    AWAIT(wire_closes(wire));
}

static const struct {
    const char *request, *body;
} well_framed[] = {
    {POST "Content-Length: 5\r\n\r\nhello", "hello"},
    {POST "content-length:5\r\nX-Empty:\r\n\r\nhello", "hello"},
    {POST "X-Empty:\r\nContent-Length: 05 \r\n\r\nhello", "hello"},
    {POST "Content-Length: 0\r\n\r\n", ""},
    {POST "\r\n", ""},
    {POST "Content-Length: 34\r\n\r\n" NEXT_REQUEST, NEXT_REQUEST},
    {CHUNKED "2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n", "hello"},
    {CHUNKED "0\r\n\r\n", ""},
};

TEST_EACH(a_well_framed_body_is_read_and_the_connection_kept, well_framed)
{
    struct wire wire = connect_to_server(arena);
    struct wire_reply reply = wire_ask(wire, row->request);

    ASSERT_INT(reply.status, 200);
    ASSERT_TEXT(reply.body, row->body);
    ASSERT_TEXT(wire_ask(wire, POST "Content-Length: 4\r\n\r\nnext").body, "next");
}

static const struct {
    const char *headers, *reason;
} ambiguous[] = {
    {"Content-Length: 0\r\nContent-Length: 34\r\n", "Content-Length header is repeated"},
    {"Content-Length: 34\r\ncontent-length: 34\r\n", "Content-Length header is repeated"},
    {"Host: other\r\n", "Host header is repeated"},
    {"Authorization: a\r\nAuthorization: b\r\n", "Authorization header is repeated"},
    {"Origin: a\r\nOrigin: b\r\n", "Origin header is repeated"},
    {"Content-Type: a\r\nContent-Type: b\r\n", "Content-Type header is repeated"},
    {"Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n", "is repeated"},
    {"Content-Length: +3x\r\n", "not a number"},
    {"Content-Length: 0x22\r\n", "not a number"},
    {"Content-Length: 0, 34\r\n", "not a number"},
    {"Content-Length: 99999999999999999999\r\n", "not a number"},
    {"Content-Length: -1\r\n", ""},
    {"Content-Length: 34\r\nTransfer-Encoding: chunked\r\n", "Send either"},
    {"Transfer-Encoding: identity\r\n", "Send either"},
    {"Transfer-Encoding: gzip, chunked\r\n", ""},
    {"X-Note: a\r\n folded\r\nContent-Length: 34\r\n", "folded"},
    {"X-Note: a\r\n\tfolded\r\nContent-Length: 34\r\n", ""},
    {"X-Note: a\n folded\nContent-Length: 34\r\n", "folded"},
    {"X-Note: a\r\n\rContent-Length: 34\r\n", "malformed"},
    {": nameless\r\nContent-Length: 34\r\n", "malformed"},
    {"Content-Length : 34\r\n", "malformed"},
};

TEST_EACH(an_ambiguous_head_is_refused_and_its_body_never_runs, ambiguous)
{
    struct wire wire = connect_to_server(arena);

    ASSERT(wire_send(wire, text_format(arena, POST "%s\r\n" NEXT_REQUEST, row->headers)));
    if (*row->reason)
        assert_refused_and_closed(wire, 400, row->reason);
    else
        assert_civetweb_refused(wire);
    ASSERT_LACKS(unit_log(), "/ping");
}

TEST(a_fold_before_the_first_header_is_refused)
{
    struct wire wire = connect_to_server(arena);

    ASSERT(wire_send(wire, "POST /echo HTTP/1.1\r\n x\r\nContent-Length: 34\r\n\r\n" NEXT_REQUEST));
    assert_civetweb_refused(wire);
}

static const char *const padded_starts[] = {
    "POST /echo HTTP/1.1\r\n ",    "POST /echo HTTP/1.1\r\n\r",   "POST /echo HTTP/1.1\r",
    "POST /echo \r\nHTTP/1.1\r\n", "POST \n/echo?a HTTP/1.1\r\n",
};

TEST_EACH(a_request_line_is_one_line_and_a_header_begins_the_next, padded_starts)
{
    struct wire wire = connect_to_server(arena);

    ASSERT_INT(wire_ask(wire, "POST /echo? HTTP/1.1\r\nHost: test\r\n\r\n").status, 200);
    ASSERT(wire_send(wire, text_format(arena, "%sContent-Length: 34\r\n\r\n" NEXT_REQUEST, *row)));
    assert_refused_and_closed(wire, 400, "malformed");
}

/* civetweb would take the blank lines for the head, and so the real head for the body. */
TEST(blank_lines_before_a_request_do_not_shift_its_body)
{
    static const char head[] = POST "Content-Length: 55\r\n\r\n";
    struct wire wire = connect_to_server(arena);

    ASSERT_INT(strlen(head), 55);
    ASSERT_TEXT(wire_ask(wire, "\r\n" POST "Content-Length: 2\r\n\r\nok").body, "ok");
    ASSERT(wire_send(wire, text_format(arena, "\r\n\r\n%s" NEXT_REQUEST "%21s", head, "")));
    assert_refused_and_closed(wire, 400, "NUL");
}

TEST(the_64th_header_is_refused)
{
    struct wire wire = connect_to_server(arena);
    const char *fillers = repeated("X-Filler: 1\r\n", 61);

    ASSERT_TEXT(
        wire_ask(wire, text_format(arena, POST "%sContent-Length: 2\r\n\r\nok", fillers)).body,
        "ok");
    ASSERT(wire_send(wire, text_format(arena, POST "%sA: 1\r\nB: 1\r\nContent-Length: 34\r\n\r\n%s",
                                       fillers, NEXT_REQUEST)));
    assert_refused_and_closed(wire, 400, "limit of 63 headers");
}

static const struct {
    size_t bytes;
    const char *ending;
    int status;
} long_heads[] = {
    {HEAD_LIMIT, "\r\n\r\n", 200},
    {HEAD_LIMIT, "\n\n", 400},
    {HEAD_LIMIT + 1, "\r\n\r\n", 400},
};

TEST_EACH(a_head_may_fill_its_limit_and_no_more, long_heads)
{
    struct wire wire = connect_to_server(arena);
    const char *filler = repeated("x", row->bytes - strlen(POST "X: ") - strlen(row->ending));

    ASSERT(wire_send(wire, text_format(arena, POST "X: %s%s", filler, row->ending)));
    ASSERT_INT(wire_read_head(wire).status, row->status);
}

/* The spaces push the head to the very end of civetweb's buffer, with nothing after it to read. */
TEST(a_head_after_spaces_may_end_where_the_buffer_does)
{
    for (size_t bytes = HEAD_LIMIT; bytes <= HEAD_LIMIT + 1; bytes++) {
        struct wire wire = connect_to_server(arena);
        const char *spaces = repeated(" ", bytes - strlen(POST "X: x\n\n"));

        ASSERT(wire_send(wire, text_format(arena, "%s" POST "X: x\n\n", spaces)));
        ASSERT(wire_read_head(wire).status >= 200);
    }
}

static const char *const cut_short[] = {
    POST "Content-Length: 10\r\n\r\nhello",
    POST "Content-Length: 10\r\n\r\n",
    CHUNKED "a\r\nhello",
    CHUNKED "5\r\nhello\r\n",
    CHUNKED "5\r\nhelloXX0\r\n\r\n",
    CHUNKED "zz\r\nhello\r\n0\r\n\r\n",
    CHUNKED "ffffffffffffffff\r\nhello\r\n0\r\n\r\n",
};

TEST_EACH(a_truncated_body_is_an_error, cut_short)
{
    struct wire wire = connect_to_server(arena);

    ASSERT(wire_send(wire, *row));
    shutdown(wire.fd, SHUT_WR);
    assert_refused_and_closed(wire, 400, "ended early");
}

/* civetweb 1.15 cannot read these, and 1.16 can. */
TEST(a_chunk_extension_is_skipped_or_refused_but_never_misread)
{
    struct wire_reply reply =
        wire_ask(connect_to_server(arena), CHUNKED "5;a=b\r\nhello\r\n0\r\n\r\n");

    if (reply.status == 200)
        ASSERT_TEXT(reply.body, "hello");
    else
        ASSERT_HAS(reply.body, "malformed chunks");
}

TEST(a_declared_length_over_the_limit_is_refused_by_name_before_the_body)
{
    struct wire wire = connect_to_server(arena);
    const char *most = repeated("x", BODY_LIMIT);

    ASSERT_TEXT(
        wire_ask(wire, text_format(arena, POST "Content-Length: 1000\r\n\r\n%s", most)).body, most);
    ASSERT(wire_send(wire, POST "Content-Length: 1001\r\n\r\n"));
    assert_refused_and_closed(wire, 413, "the echo_bytes limit of 1000 bytes");
}

TEST(a_chunked_body_has_the_same_limit)
{
    struct wire wire = connect_to_server(arena);
    const char *most = repeated("x", BODY_LIMIT);

    ASSERT_TEXT(wire_ask(wire, text_format(arena, CHUNKED "3e8\r\n%s\r\n0\r\n\r\n", most)).body,
                most);
    ASSERT(wire_send(wire, text_format(arena, CHUNKED "3e8\r\n%s\r\n1\r\nx\r\n0\r\n\r\n", most)));
    assert_refused_and_closed(wire, 413, "the echo_bytes limit of 1000 bytes");
}

TEST(a_refused_body_is_not_drained)
{
    struct wire wire = connect_to_server(arena);
    const char *mebibyte = repeated("x", MIB);
    int sent = 0;

    ASSERT_INT(wire_ask(wire, POST "Content-Length: 104857600\r\n\r\n").status, 413);
    while (sent < 100 && wire_send(wire, mebibyte))
        sent++;
    ASSERT(sent < 100);
}

static const struct {
    const char *head;
    int status;
} refused_early[] = {
    {POST "Content-Length: 3145728\r\n\r\n", 413},
    {POST "Host: again\r\nContent-Length: 3145728\r\n\r\n", 400},
};

TEST_EACH(a_client_that_sends_before_it_reads_still_gets_the_refusal, refused_early)
{
    struct wire wire = connect_to_server(arena);
    const char *body = repeated("x", 3 * MIB);

    ASSERT(setsockopt(wire.fd, SOL_SOCKET, SO_SNDBUF, &(int){128 * KIB}, sizeof(int)) == 0);
    ASSERT(wire_send(wire, row->head) && wire_send(wire, body));
    ASSERT_INT(wire_read(wire).status, row->status);
}

TEST(an_unread_body_closes_the_connection)
{
    struct wire wire = connect_to_server(arena);
    struct wire_reply reply = wire_ask(
        wire, "POST /ping HTTP/1.1\r\nHost: test\r\nContent-Length: 34\r\n\r\n" NEXT_REQUEST);

    ASSERT_TEXT(reply.body, "pong");
    ASSERT_HAS(reply.head, "Connection: close\r\n");
    ASSERT(wire_closes(wire));
}

TEST(continue_is_sent_only_for_a_body_that_is_wanted)
{
    struct wire wire = connect_to_server(arena);

    ASSERT_INT(wire_ask(wire, POST "Expect: 100-continue\r\nContent-Length: 5\r\n\r\n").status,
               100);
    ASSERT_TEXT(wire_ask(wire, "hello").body, "hello");
    ASSERT(wire_send(wire, POST "Expect: 100-continue\r\nContent-Length: 5000\r\n\r\n"));
    assert_refused_and_closed(wire, 413, "limit");
}

TEST(pipelined_requests_are_answered_in_order)
{
    struct wire wire = connect_to_server(arena);

    ASSERT(wire_send(wire,
                     CHUNKED "1\r\na\r\n0\r\n\r\n" POST "Content-Length: 1\r\n\r\nb" NEXT_REQUEST));
    ASSERT_TEXT(wire_read(wire).body, "a");
    ASSERT_TEXT(wire_read(wire).body, "b");
    ASSERT_TEXT(wire_read(wire).body, "pong");
}
