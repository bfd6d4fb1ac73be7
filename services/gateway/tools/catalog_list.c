/* The answer to tools/list. */
#include <string.h>

#include "services/gateway/tools/catalog_shelf.h"
#include "services/gateway/tools/search_mode.h"

#define PRINTING_MEMORY (16 * LOCK_MAX_BYTES)

static const cJSON *marked_as_task(struct arena *arena, const cJSON *definition)
{
    cJSON *marked = json_with_members_of(arena, definition);

    json_add(arena, marked, J_VALUE("execution", JSON(arena, J_TEXT("taskSupport", "optional"))));
    return marked;
}

static bool is_listed(const struct endpoint *endpoint, const struct tool *tool)
{
    for (const char *const *pin = endpoint->search.pinned; pin && *pin; pin++)
        if (text_matches(tool->name, *pin))
            return true;
    return !endpoint->search.is_on;
}

static bool is_visible(const struct shelf *shelf, const bool *visible, const struct tool *tool)
{
    return !visible || visible[tool - shelf->tools];
}

static bool can_be_followed(const struct shelf *shelf, const bool *visible, const struct job *job)
{
    return job && is_visible(shelf, visible, job->companions[JOB_STATUS].tool) &&
           is_visible(shelf, visible, job->companions[JOB_RESULT].tool);
}

/* use_tool is never marked: SDKs would then ask for a task on every call, and a call of a tool
 * without a job would have to be refused. A NULL `visible` means all. */
static const char *print_list(struct arena *arena, const struct config *config,
                              const struct shelf *shelf, const bool *visible, bool marks_tasks)
{
    cJSON *list = json_new_array(arena);

    if (shelf->search_mode) {
        json_add(arena, list, J_VALUE(NULL, shelf->search_mode->search_tool.definition));
        json_add(arena, list,
                 J_VALUE(NULL, search_mode_use_tool(arena, config->name, shelf->tools, shelf->count,
                                                    visible)));
    }
    for (size_t i = 0; i < shelf->count; i++) {
        const struct tool *tool = &shelf->tools[shelf->order[i]];

        if (is_visible(shelf, visible, tool) && is_listed(shelf->endpoint, tool))
            json_add(arena, list,
                     J_VALUE(NULL, marks_tasks && can_be_followed(shelf, visible, tool->job)
                                       ? marked_as_task(arena, tool->definition)
                                       : tool->definition));
    }
    return json_print(arena, list);
}

/* Printing takes several times the memory of its result, and the arena is never freed. */
static const char *print_to_keep(struct arena *arena, const struct config *config,
                                 const struct shelf *shelf, bool marks_tasks)
{
    struct arena *scratch = arena_new(PRINTING_MEMORY);
    const char *list = scratch ? print_list(scratch, config, shelf, NULL, marks_tasks) : NULL;

    list = str_copy(arena, str_of(list));
    if (!scratch || arena_failed(scratch))
        arena_fail(arena);
    arena_free(scratch);
    return list;
}

void shelf_print_lists(struct arena *arena, const struct config *config, struct shelf *shelf)
{
    shelf->list = print_to_keep(arena, config, shelf, false);
    shelf->marked_list = shelf->has_jobs ? print_to_keep(arena, config, shelf, true) : shelf->list;
}

const char *catalog_list(const struct catalog *catalog, struct arena *arena,
                         const struct endpoint *endpoint, const bool *visible, bool marks_tasks)
{
    const struct shelf *shelf = shelf_of(catalog, endpoint);

    if (memchr(visible, false, shelf->count))
        return print_list(arena, catalog->config, shelf, visible, marks_tasks);
    return marks_tasks ? shelf->marked_list : shelf->list;
}
