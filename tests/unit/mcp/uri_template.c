#include "common/mcp/uri_template.h"

#include "tests/unit/support/unit.h"

static const struct {
    const char *template;
    bool is_valid;
} templates[] = {
    {"file:///a", true},
    {"file:///{+path}", true},
    {"x://{a,b}{/c*}{.d}{;e}{?f:3,g.h}{&i_j}{#k}", true},
    {"x://é/%41{%41}", true},
    {"x://{a:9999}", true},
    {"x://{a:10000}", false},
    {"x://{a:0}", false},
    {"x://{a:}", false},
    {"x://{a*:1}", false},
    {"x://{}", false},
    {"x://{+}", false},
    {"x://{a,}", false},
    {"x://{,a}", false},
    {"x://{a.}", false},
    {"x://{a..b}", false},
    {"x://{a-b}", false},
    {"x://{=a}", false},
    {"x://{a", false},
    {"x://a}", false},
    {"x://{{a}}", false},
    {"x://a b", false},
    {"x://100%", false},
    {"x://a\n", false},
    {"x://\xff", false},
    {"", false},
    {NULL, false},
};

TEST_EACH(a_template_follows_the_grammar_of_rfc_6570, templates)
{
    ASSERT_INT(uri_template_is_valid(row->template), row->is_valid);
}

static const struct {
    const char *template, *uri;
    bool matches;
} pairs[] = {
    {"x://a", "x://a", true},
    {"x://a", "x://ab", false},
    {"x://t/{id}/data", "x://t/12/data", true},
    {"x://t/{id}/data", "x://t/a%20b@é/data", true},
    {"x://t/{id}/data", "x://t/feature%2Fx/data", true},
    {"x://t/{id}/data", "x://t//data", false},
    {"x://t/{id}/data", "x://t/1/2/data", false},
    {"x://t/{id}/data", "x://t/1\\2/data", false},
    {"x://t/{id}", "x://t/1?all", false},
    {"x://t/{id}", "x://t/1#top", false},
    {"x://t/{id}", "x://t/.hidden", true},
    {"x://t/{id}", "x://t/main..next", true},
    {"x://{a}-{b}.md", "x://1-2-3.md.md", true},
    {"x://{+path}", "x://a/b/c?d", true},
    {"x://{+path}.md", "x://a/b.txt", false},
    {"x://a{#part}", "x://a#b/c", true},
    {"x://a{#part}", "x://a", true},
    {"x://a{#part}", "x://ab", false},
    {"x://a{.type}", "x://a.json", true},
    {"x://a{.type}", "x://a.b/c", false},
    {"x://a{/b}", "x://a/1", true},
    {"x://a{/b}", "x://a/1/2", false},
    {"x://a{/b,c}", "x://a/1/2", true},
    {"x://a{/b,c}", "x://a/1/2/3", false},
    {"x://a{/b*}", "x://a/1/2/3", true},
    {"x://a{;b,c}", "x://a;b=1;c", true},
    {"x://a{;b}", "x://a;c=1", false},
    {"x://a{?q,page}", "x://a", true},
    {"x://a{?q,page}", "x://a?page=2&q=b/c", true},
    {"x://a{?q,page}", "x://a?q=1&admin=1", false},
    {"x://a{?q,page}", "x://a?query=1", false},
    {"x://a{?any*}", "x://a?b=1&c=2", true},
    {"x://a?b=1{&c}", "x://a?b=1&c=2", true},
    {"x://a?b=1{&c}", "x://a?b=1&b=2", false},
    {"x://{a", "x://{a", false},
    {"x://{a}", NULL, false},
};

TEST_EACH(a_uri_matches_if_the_template_could_have_made_it, pairs)
{
    ASSERT_INT(uri_template_matches(row->template, row->uri), row->matches);
}

static const char *const climbs[] = {
    "..",   ".",   "%2e%2E", "%252e%252e", "..%2Fb", "a%2F..%2F..%2Fb", "..%5Cb", "a%5C..",
    "..;x", ".. ", ".%09.",  "a%00",       "a\tb",   "a%2F.%2Fb",
};

TEST_EACH(no_variable_climbs_in_any_spelling, climbs)
{
    const char *uri = text_format(arena, "file:///public/%s", *row);

    ASSERT(!uri_is_plain(uri));
    ASSERT(!uri_template_matches("file:///public/{name}", uri));
    ASSERT(!uri_template_matches("file:///public/{+path}", uri));
}

TEST(nor_does_one_that_is_only_part_of_a_segment)
{
    ASSERT(uri_template_matches("x://log-{day}.txt", "x://log-1.txt"));
    ASSERT(!uri_template_matches("x://log-{day}.txt", "x://log-..%2Fb.txt"));
    ASSERT(!uri_template_matches("x://log-{day}.txt", "x://log-...txt"));
}

TEST(a_uri_and_a_template_have_a_limit)
{
    const char *longest = text_format(arena, "x:%s", repeated("a", URI_MAX_BYTES - 2));
    const char *longer = text_format(arena, "%sa", longest);

    ASSERT(uri_template_is_valid(longest) && uri_template_matches("x:{a}", longest));
    ASSERT(!uri_template_is_valid(longer) && !uri_template_matches("x:{a}", longer));
}

/* A matcher that backtracks would not end. */
TEST(many_variables_in_a_row_take_no_longer)
{
    const char *template = text_format(arena, "x:%s!", repeated("{+a}", 400));

    ASSERT(uri_template_matches(template, text_format(arena, "x:%s!", repeated("a", 2000))));
    ASSERT(!uri_template_matches(template, text_format(arena, "x:%s?", repeated("a", 2000))));
}

TEST(spellings_of_one_uri_fold_alike)
{
    for (const char *const *uri =
             LIST("file:///a/b", "FILE:/A//b/", "file:///%61%2Fb", "file:///%2561\\b ");
         *uri; uri++)
        ASSERT_TEXT(uri_fold(arena, *uri), "file:/a/b");
    ASSERT_TEXT(uri_fold(arena, "file:///A{/b}"), "file:/a{/b}");
}

TEST(a_template_tells_its_literals_and_variables)
{
    ASSERT_INT(uri_template_literal_bytes("x://{a}/b{?c}"), 6);
    ASSERT(uri_template_has_variable("x://{a}/b{?c:2,d*}", "d"));
    ASSERT(!uri_template_has_variable("x://{a}/b{?c:2,d*}", "b"));
}
