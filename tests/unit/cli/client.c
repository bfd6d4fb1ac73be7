#include "cli/client/challenge.h"
#include "cli/doctor/doctor.h"
#include "common/mcp/sse.h"
#include "tests/unit/support/unit.h"

static const struct {
    const char *header;
    const char *scope;
} challenges[] = {
    {"Bearer scope=\"a b\"", "a b"},
    {"bearer realm=x,SCOPE = a", "a"},
    {"Basic scope=\"no\", Bearer scope=\"a\", DPoP scope=\"no\"", "a"},
    {"Negotiate YWJj==, Bearer scope=\"a\"", "a"},
    {"Bearer error_description=\"\\\", scope=\\\"no\", scope=\"a\\\\\"", "a\\"},
    {"Bearer scope=\"a\\", "a\\"},
    {"Bearer xscope=\"no\" = ,=", "none"},
    {NULL, "none"},
};

TEST_EACH(only_the_bearer_challenge_is_read, challenges)
{
    const char *scope = challenge_parse(arena, row->header).scope;

    ASSERT_TEXT(scope ? scope : "none", row->scope);
}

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

static const struct {
    const char *host;
    bool is_internal;
} hosts[] = {
    {"postgres", true},
    {"api.shop.svc", true},
    {"api.shop.svc.cluster.local", true},
    {"api.example.com", false},
    {"host.docker.internal", true},
    {"localhost", false},
    {"192.0.2.1", false},
    {"/run/postgresql", false},
    {"[::1]", false},
};

TEST_EACH(a_cluster_s_names_are_told_from_others, hosts)
{
    ck_assert(host_looks_internal(row->host) == row->is_internal);
}
