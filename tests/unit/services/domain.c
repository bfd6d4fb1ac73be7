#include "services/report-api/data/domain.h"

#include "tests/unit/support/unit.h"

static const struct {
    const char *url, *domain;
} urls[] = {
    {"https://example.com", "example.com"},
    {"HTTP://WWW.Example.COM/A", "example.com"},
    {" https://docs.example.com./a b\u00A0", "docs.example.com"},
    {"https://example.com:8443?a=b", "example.com"},
    {"https://example.com#@other.example", "example.com"},
    {"https://example.com\\@other.example", "example.com"},
    {"https://other.example:a@b@example.com/", "example.com"},
    {"https://wwwx.example/www.", "wwwx.example"},
    {"https://BU\u0308CHER.example", "b\u00FCcher.example"},
    {"https://intranet/a", "intranet"},
    {"www.example.com/a", "example.com"},
    {"example.com:80", "example.com"},

    {"", NULL},
    {"https://", NULL},
    {"https:///a", NULL},
    {"https://.example.com", NULL},
    {"https://example..com", NULL},
    {"https://www..com", NULL},
    {"https://example.com..", NULL},
    {"www..", NULL},
    {"https://a b.example", NULL},
    {"https://a\u2028b.example", NULL},
    {"https://example.com:port", NULL},
    {"https://example.com:65536", NULL},
    {"ftp://example.com", NULL},
    {"mailto:a@example.com", NULL},
    {"a@example.com", NULL},
    {"/a.html", NULL},
    {"Wikipedia", NULL},
};

TEST_EACH(a_domain_is_the_host_without_www, urls)
{
    ASSERT_TEXT(domain_of(arena, row->url), row->domain);
}

TEST(a_domain_has_at_most_253_bytes)
{
    const char *longest = text_format(arena, "%s.com", repeated("a", 249));

    ASSERT_TEXT(domain_of(arena, longest), longest);
    ASSERT_TEXT(domain_of(arena, text_format(arena, "a%s", longest)), NULL);
}
