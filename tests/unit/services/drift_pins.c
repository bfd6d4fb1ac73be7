#include "services/gateway/upstream/drift_pins.h"

#include "tests/unit/support/unit.h"

#define SAME "{'name':'a','description':'old'}"
#define OTHER "{'name':'a','description':'new'}"

/* A tool and a prompt that the server defines alike, and whose names have a prefix. */
static const cJSON *locked(struct arena *arena)
{
    const char *entry = text_format(arena, "{'p_a':{'binding':{'name':'a','pin':'%s'}}}",
                                    mcp_pin(arena, json_from(SAME)));

    return json_from(text_format(arena, "{'tools':%s,'prompts':%s}", entry, entry));
}

static const struct {
    const char *tools;
    const char *found;
    size_t unlocked;
} lists[] = {
    {"[" SAME "]", SAME, 0},
    {"[{'description':'old','name':'a'}]", SAME, 0},
    {"[" OTHER "]", OTHER, 0},
    {"[" SAME "," SAME "]", SAME, 0},
    {"[" SAME "," OTHER "]", OTHER, 0},
    {"[" OTHER "," SAME "]", OTHER, 0},
    {"[]", NULL, 0},
    {"[{'name':'p_a'},{'name':'A'},{'name':'a\\u0000'},{'name':1},{}]", NULL, 5},
};

TEST_EACH(a_list_is_compared_by_the_servers_own_names, lists)
{
    struct mcp_survey survey = {.lists = {json_from(row->tools), json_from("[" SAME "]")}};
    struct comparison comparison;
    struct pins pins;

    ASSERT_OK(pins_load(arena, locked(arena), &pins));
    ASSERT_OK(pins_compare(&pins, arena, &survey, &comparison));
    ASSERT_TEXT(comparison.found[pins_find(&pins, MCP_TOOL, "a") - pins.items],
                row->found ? mcp_pin(arena, json_from(row->found)) : NULL);
    ASSERT_INT(comparison.missing, !row->found);
    ASSERT_INT(comparison.unlocked, row->unlocked);
}

TEST(an_entry_leads_to_its_own_kind)
{
    const cJSON *lock = locked(arena);
    struct pins pins;

    ASSERT_OK(pins_load(arena, lock, &pins));
    ASSERT_INT(pins_find_entry(&pins, json_at_path(arena, lock, "tools.p_a"))->kind, MCP_TOOL);
    ASSERT_INT(pins_find_entry(&pins, json_at_path(arena, lock, "prompts.p_a"))->kind, MCP_PROMPT);
    ASSERT(!pins_find_entry(&pins, NULL));
}

TEST(running_out_of_memory_is_not_a_change)
{
    struct mcp_survey survey = {.lists = {json_from("[" SAME "]")}};
    struct comparison comparison;
    struct pins pins;

    ASSERT_OK(pins_load(arena, locked(arena), &pins));
    ASSERT_ERROR(pins_compare(&pins, unit_arena(64), &survey, &comparison), error_no_memory, "");
}
