#include "common/http/url.h"

#include "tests/unit/support/unit.h"

static const struct {
    const char *text, *origin, *path, *query;
    bool is_secure;
} urls[] = {
    {"HTTPS://A.Example:443", "https://a.example", "/", NULL, true},
    {"https://a.example:8443/x/../%2F@y?q=/@", "https://a.example:8443", "/x/../%2F@y", "q=/@",
     true},
    {"http://localhost:3000/cb", "http://localhost:3000", "/cb", NULL, true},
    {"http://127.0.0.1:80/", "http://127.0.0.1", "/", NULL, true},
    {"http://[::1]:1/", "http://[::1]:1", "/", NULL, true},
    {"http://a.example/", "http://a.example", "/", NULL, false},
    {"http://localhost.a.example/", "http://localhost.a.example", "/", NULL, false},
    {"http://127.0.0.1.a.example/", "http://127.0.0.1.a.example", "/", NULL, false},
    {"cursor://localhost/cb", "cursor://localhost", "/cb", NULL, false},
};

TEST_EACH(a_url_is_taken_apart, urls)
{
    struct url url;

    ASSERT(url_parse(arena, row->text, &url));
    ASSERT_TEXT(url.origin, row->origin);
    ASSERT_TEXT(url.path, row->path);
    ASSERT_TEXT(url.query, row->query);
    ASSERT_INT(url_is_secure(&url), row->is_secure);
    ASSERT(!url.has_fragment);
}

static const struct {
    const char *text;
    int port;
} ports[] = {
    {"https://a.example/x:1", 443}, {"http://a.example", 80},       {"https://a.example:80", 80},
    {"http://[::1]/", 80},          {"http://[::1]:65535/", 65535},
};

TEST_EACH(a_url_has_its_own_port_or_its_schemes, ports)
{
    struct url url;

    ASSERT(url_parse(arena, row->text, &url));
    ASSERT_INT(url_port(&url), row->port);
}

static const char *const doubtful[] = {
    "http:/a",
    "http:a",
    "http:///a",
    "//a/",
    "a.example",
    "://a",
    "https://",
    "https://:443/",
    "https://a\\@b/",
    "https://a/\\b",
    "https://user@a/",
    "https://user:password@a/",
    "https://@a/",
    "https://%61/",
    "https://é.example/",
    "https://a b/",
    " https://a/",
    "https://a/\n",
    "https://a:65536/",
    "https://a:1x/",
    "https://a:+1/",
    "https://[::1/",
    "https://[::1%25lo]/",
    "https://a;b/",
    "https://a'b/",
    "https://a/\"",
    "javascript:alert(1)",
    "",
    NULL,
};

TEST_EACH(what_parsers_disagree_about_is_refused, doubtful)
{
    struct url url;

    ASSERT(!url_parse(arena, *row, &url));
}

TEST(length_and_fragments_are_noticed)
{
    struct url url;

    ASSERT(url_parse(arena, "https://a#", &url) && url.has_fragment);
    ASSERT(url_parse(arena, text_format(arena, "https://a/%s", repeated("x", 8182)), &url));
    ASSERT(!url_parse(arena, text_format(arena, "https://a/%s", repeated("x", 8183)), &url));
}

TEST(a_query_is_joined_as_the_base_needs)
{
    ASSERT_TEXT(url_with_query(arena, "https://a/", "x=1"), "https://a/?x=1");
    ASSERT_TEXT(url_with_query(arena, "https://a/?w=0", "x=1"), "https://a/?w=0&x=1");
    ASSERT_TEXT(url_with_query(arena, "https://a/", ""), "https://a/");
}
