#include "common/config/lock.h"

#include "tests/unit/support/unit.h"

static const struct {
    const char *path, *folded;
} spellings[] = {
    {"/Items//Export/", "/items/export"},
    {"/%45xport/%2565", "/export/e"},
    {"/caf%C3%A9", "/café"},
    {"/a%2Fb/%00/%zz/%4", "/a%2fb/%00/%zz/%4"},
    {"/", ""},
};

TEST_EACH(a_path_folds_to_one_spelling, spellings)
{
    ASSERT_TEXT(lock_fold_path(arena, row->path), row->folded);
}

static const struct {
    const char *path, *route;
    bool reaches;
} requests[] = {
    {"/items/export", "/items/export", true},
    {"/items/exports", "/items/export", false},
    {"/items/export.csv", "/items/export", true},
    {"/items/export.csv;a", "/items/export", true},
    {"/items/export.a@example.com", "/items/export", false},
    {"/items/all.x/tags", "/items/all/tags", false},
    {"/items/ all;a=b/tags", "/items/all/tags", true},
    {"/orgs/7/items/export", "/orgs/*/items/export", true},
    {"/orgs/export/items/7", "/orgs/*/items/export", false},
    {"/items/7;a.pdf", "/items/*.pdf", true},
    {"/items/*", "/items/export", false},
};

TEST_EACH(a_path_reaches_a_route_as_any_server_may_read_it, requests)
{
    ASSERT_INT(lock_path_reaches(arena, row->path, LIST("/other", row->route)), row->reaches);
}
