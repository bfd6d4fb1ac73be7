#include "common/http/link.h"

#include "tests/unit/support/unit.h"

static const struct {
    const char *header, *next;
} headers[] = {
    {"<https://a/x?page=2>; rel=\"next\", <https://a/x?page=9>; rel=\"last\"",
     "https://a/x?page=2"},
    {"</x?page=1>; rel=prev,</x?ids=1,2;3>;REL = Next", "/x?ids=1,2;3"},
    {"<?p=2>; title=\"a, <b>; rel=\\\"next\\\"\"; rel=\"last next\"", "?p=2"},
    {"<a>; title=\"x; rel=next, <b>; rel=next\"", NULL},
    {"<a>; rel=\"next\"; anchor=\"#other\", <b>; rel=next", "b"},
    {"<a>; rel=prev; rel=next", NULL},
    {"<a>; rel=nextish", NULL},
    {"<a>, rel=next", NULL},
    {"<a; rel=next", NULL},
    {"<a>; rel=\"\\", NULL},
    {"", NULL},
    {NULL, NULL},
};

TEST_EACH(the_next_link_is_found_among_others, headers)
{
    ASSERT_TEXT(link_find(arena, row->header, "next"), row->next);
}
