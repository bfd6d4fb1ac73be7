/* Which form of a setting counts, when the environment and the file both have a say. */
#include "cli/doctor/env_file.h"

#include <stdlib.h>

#include "tests/unit/support/unit.h"

static const struct {
    const char *inherited, *file;
    const char *value, *path;
} settings[] = {
    {NULL, "TG_KEY=a\nTG_KEY=b", "b", NULL},
    {"TG_OTHER", "TG_KEY_FILE=p", NULL, "p"},
    {"TG_KEY", "TG_KEY=a", "inherited", NULL},
    {"TG_KEY", "TG_KEY_FILE=p", "inherited", NULL},
    {"TG_KEY_FILE", "TG_KEY=a", NULL, "inherited"},
    {"TG_KEY_FILE", "TG_KEY_FILE=p", NULL, "inherited"},
    /* A service would refuse these two, so doctor must see both forms. */
    {NULL, "TG_KEY=a\nTG_KEY_FILE=p", "a", "p"},
    {NULL, "TG_KEY_FILE=p\nTG_KEY=a", "a", "p"},
};

TEST_EACH(only_the_environment_overrides_a_line_and_in_either_form, settings)
{
    ASSERT(unsetenv("TG_KEY") == 0 && unsetenv("TG_KEY_FILE") == 0);
    ASSERT(!row->inherited || setenv(row->inherited, "inherited", 1) == 0);
    ASSERT_OK(env_file_load(arena, unit_file("env", row->file)));
    ASSERT_TEXT(getenv("TG_KEY"), row->value);
    ASSERT_TEXT(getenv("TG_KEY_FILE"), row->path);
}
