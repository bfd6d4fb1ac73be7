#include "common/mcp/sse.h"

#include "tests/unit/support/unit.h"

TEST(events_are_the_same_however_the_stream_is_cut)
{
    struct str stream = str_of("\uFEFFdata: a\r\ndata:b\r\n\r\n: note\n\nid: 1\ndata:\n\n"
                               "event: other\ndata: no\n\nevent: message\rdata: c\r\rdata: cut\n");

    for (size_t size = 1; size <= stream.len; size++) {
        struct sse sse = sse_new(arena);
        struct buf seen = buf_new(arena);
        struct str data;

        for (size_t at = 0; at < stream.len; at += size) {
            struct str piece = {stream.data + at, size < stream.len - at ? size : stream.len - at};

            while (sse_next(&sse, &piece, &data))
                buf_format(&seen, "[%s]", str_copy(arena, data));
        }
        ASSERT_TEXT(buf_text(&seen), "[a\nb][c]");
    }
}

TEST(only_a_whole_event_counts_as_the_last)
{
    struct str bytes =
        str_of("id: 1\nretry: 250\ndata:\n\ndata: a\n\nid: 2\nretry: soon\ndata: cut");
    struct sse sse = sse_new(arena);
    struct str data;

    ASSERT(sse_next(&sse, &bytes, &data) && !sse_next(&sse, &bytes, &data));
    ASSERT_TEXT(buf_text(&sse.last_id), "1");
    ASSERT_INT(sse.retry_ms, 250);

    sse_restart(&sse);
    bytes = str_of("data: b\n\n");
    ASSERT(sse_next(&sse, &bytes, &data) && str_is(data, "b"));
    ASSERT_TEXT(buf_text(&sse.last_id), "1");
}

TEST(a_long_stream_takes_no_more_memory_than_a_short_one)
{
    struct arena *small = unit_arena(64 * KIB);
    struct sse sse = sse_new(small);

    for (int i = 0; i < 100000; i++) {
        struct str bytes = str_of(": beat\n\nid: 7\ndata: {}\n\n");
        struct str data;

        ASSERT(sse_next(&sse, &bytes, &data) && str_is(data, "{}"));
    }
    ASSERT(!arena_failed(small));
}
