/* Replies that are sent, and read, piece by piece. */
#include "common/http/stream.h"

#include <stdatomic.h>

#include "tests/unit/support/serve.h"
#include "tests/unit/support/unit.h"
#include "tests/unit/support/wire.h"

static atomic_bool may_go_on;
static atomic_bool saw_client_leave;

static const struct error *two_pieces(struct request *req)
{
    reply_header(req, "X-Early", "yes");
    reply_begin_stream(req, "text/plain");
    ASSERT(reply_stream(req, str_of("first")) && reply_stream(req, str_of("")));
    AWAIT(may_go_on);
    ASSERT(reply_stream(req, str_of("second")));
    return &error_invalid;
}

static const struct error *endless(struct request *req)
{
    reply_begin_stream(req, "text/plain");
    AWAIT(!reply_stream(req, str_of("more")));
    saw_client_leave = true;
    return NULL;
}

static int serve_streams(struct arena *arena)
{
    static const struct route routes[] = {
        {"GET", "/two", guard_anyone, two_pieces, NULL},
        {"GET", "/endless", guard_anyone, endless, NULL},
        {0},
    };

    return serve(arena, (struct listener){.routes = routes});
}

static struct http_stream *open_stream(struct arena *arena, const char *path)
{
    struct http_call call = {
        .url = text_format(arena, "http://127.0.0.1:%d%s", serve_streams(arena), path),
        .max_reply_bytes = MIB,
    };
    struct http_client *client;
    struct http_stream *stream;

    ASSERT_OK(http_client_new(arena, &client));
    ASSERT_OK(http_stream_open(client, arena, &call, &stream));
    return stream;
}

static struct http_piece next_piece(struct http_stream *stream)
{
    struct http_piece piece = {0};

    while (!piece.bytes.len && !piece.is_last)
        ASSERT_OK(http_stream_read(stream, 60000, &piece));
    return piece;
}

TEST(a_piece_arrives_before_the_next_is_made_and_a_late_error_adds_nothing)
{
    struct http_stream *stream = open_stream(arena, "/two");
    struct buf rest = buf_new(arena);
    struct http_piece piece = next_piece(stream);

    ASSERT(str_is(piece.bytes, "first"));
    ASSERT_INT(http_stream_reply(stream)->status, 200);
    ASSERT_TEXT(http_stream_header(stream, "x-early"), "yes");
    may_go_on = true;
    while (!piece.is_last) {
        piece = next_piece(stream);
        buf_add_str(&rest, piece.bytes);
    }
    ASSERT_TEXT(buf_text(&rest), "second");
}

TEST(a_handler_learns_that_its_client_has_gone)
{
    struct http_stream *stream = open_stream(arena, "/endless");

    ASSERT(next_piece(stream).bytes.len && !saw_client_leave);
    http_stream_close(stream);
    AWAIT(saw_client_leave);
}

TEST(an_http_1_0_client_gets_no_chunks)
{
    struct wire wire = wire_connect(arena, serve_streams(arena));
    struct wire_reply reply;

    may_go_on = true;
    ASSERT(wire_send(wire, "GET /two HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"));
    reply = wire_read_head(wire);
    ASSERT_HAS(reply.head, "Connection: close");
    ASSERT_LACKS(reply.head, "Transfer-Encoding");
    for (size_t i = 0; i < str_of("firstsecond").len; i++)
        ASSERT(!wire_closes(wire));
    ASSERT(wire_closes(wire));
}
