#include "cli/lock/tokens.h"

#include <stdlib.h>
#include <string.h>

#include "services/gateway/tools/search_mode.h"
#include "tests/unit/support/unit.h"

TEST(the_cost_of_search_mode_is_near_that_of_the_gateways_two_tools)
{
    struct endpoint endpoint = {.name = "default", .search.is_on = true};
    int64_t said = json_get_int_or(lock_endpoint_cost(arena, NULL, &endpoint), "tokens", 0);
    const struct search_mode *mode;
    size_t bytes;

    ASSERT_OK(
        search_mode_new(arena, "Example", &(struct tool){.name = "a", .writes = true}, 1, &mode));
    bytes = strlen(json_print(arena, mode->search_tool.definition)) +
            strlen(json_print(arena, mode->use_tool.definition));
    if (llabs(said - (int64_t)bytes / 4) > said / 10)
        unit_fail(HERE("SEARCH_TOOLS_TOKENS"), "should be about %zu", bytes / 4);
}
