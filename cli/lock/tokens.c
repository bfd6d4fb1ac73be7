#include "cli/lock/tokens.h"

#include <stdlib.h>
#include <string.h>

#define BYTES_PER_TOKEN 4
#define LARGEST_SHOWN 3
/* search_tools and use_tool, which the gateway defines. A test compares this with its list. */
#define SEARCH_TOOLS_COUNT 2
#define SEARCH_TOOLS_TOKENS 360

struct cost {
    const char *tool;
    int64_t tokens;
};

static int64_t tokens_of(struct arena *arena, const cJSON *definition)
{
    return (int64_t)((strlen(json_print(arena, definition)) + BYTES_PER_TOKEN - 1) /
                     BYTES_PER_TOKEN);
}

static bool is_listed(const struct endpoint *endpoint, const char *name)
{
    for (size_t i = 0; i < list_length(endpoint->search.pinned); i++)
        if (text_matches(name, endpoint->search.pinned[i]))
            return true;
    return !endpoint->search.is_on;
}

static int largest_first(const void *a, const void *b)
{
    const struct cost *x = a;
    const struct cost *y = b;

    if (x->tokens == y->tokens)
        return strcmp(x->tool, y->tool);
    return x->tokens < y->tokens ? 1 : -1;
}

static const cJSON *largest_of(struct arena *arena, struct cost *costs, size_t count)
{
    cJSON *largest = json_new_array(arena);

    qsort(costs, count, sizeof(*costs), largest_first);
    for (size_t i = 0; i < count && i < LARGEST_SHOWN; i++)
        json_add(arena, largest,
                 J_VALUE(NULL, JSON(arena, J_TEXT("tool", costs[i].tool),
                                    J_INT("tokens", costs[i].tokens))));
    return largest;
}

const cJSON *lock_endpoint_cost(struct arena *arena, const cJSON *lock,
                                const struct endpoint *endpoint)
{
    const cJSON *names = json_get(json_get(json_get(lock, "endpoints"), endpoint->name), "tools");
    struct cost *costs = ARENA_ARRAY(arena, struct cost, json_count(names));
    bool searches = endpoint->search.is_on;
    int64_t total = searches ? SEARCH_TOOLS_TOKENS : 0;
    size_t count = 0;
    const cJSON *name;

    if (!costs)
        return NULL;
    cJSON_ArrayForEach(name, names) {
        const cJSON *definition = json_get(lock_entry(arena, lock, json_text(name)), "definition");

        if (!is_listed(endpoint, json_get_text(definition, "name")))
            continue;
        costs[count] = (struct cost){json_text(name), tokens_of(arena, definition)};
        total += costs[count++].tokens;
    }
    return JSON(arena, J_TEXT("name", endpoint->name), J_BOOL("search", searches),
                J_VALUE("tools", names),
                J_INT("listed", (int64_t)count + (searches ? SEARCH_TOOLS_COUNT : 0)),
                J_INT("tokens", total), J_VALUE("largest", largest_of(arena, costs, count)));
}
