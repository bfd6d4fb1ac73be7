/* Event streams. However the bytes are cut into pieces, the same events must come out. */
#include <string.h>

#include "common/mcp/sse.h"
#include "tests/fuzz/support/fuzz.h"

#define MAX_PIECE_BYTES 17

/* All that a reader of the stream learns, written down. */
static struct str read_in_pieces(struct arena *arena, struct str stream, size_t piece_bytes)
{
    struct buf seen = buf_new(arena);
    struct sse sse = sse_new(arena);

    for (size_t at = 0; at < stream.len; at += piece_bytes) {
        size_t len = stream.len - at < piece_bytes ? stream.len - at : piece_bytes;
        struct str piece = fuzz_exact(arena, (struct str){stream.data + at, len});
        struct str data;

        while (sse_next(&sse, &piece, &data)) {
            HOLDS(data.len && !memchr(data.data, '\r', data.len));
            buf_add_str(&seen, data);
            buf_add_char(&seen, '\r');
            buf_add_str(&seen, buf_str(&sse.last_id));
            buf_add_char(&seen, '\r');
        }
        HOLDS(!piece.len && sse_held(&sse) <= at + len);
    }
    /* The id goes back to the server in a header. */
    HOLDS(!strpbrk(buf_text(&sse.last_id), "\r\n"));
    buf_format(&seen, "%s %lld", buf_text(&sse.last_id), (long long)sse.retry_ms);
    return buf_str(&seen);
}

static struct str with_line_feeds(struct arena *arena, struct str stream)
{
    struct buf out = buf_new(arena);

    for (size_t i = 0; i < stream.len; i++) {
        if (stream.data[i] == '\r')
            buf_add_char(&out, '\n');
        else if (stream.data[i] != '\n' || !i || stream.data[i - 1] != '\r')
            buf_add_char(&out, stream.data[i]);
    }
    return buf_str(&out);
}

void fuzz(struct arena *arena, struct str input)
{
    struct str whole = read_in_pieces(arena, input, input.len);

    HOLDS(fuzz_same(whole, read_in_pieces(arena, input, 1 + input.len % MAX_PIECE_BYTES)));
    HOLDS(fuzz_same(whole, read_in_pieces(arena, with_line_feeds(arena, input), input.len)));
}
