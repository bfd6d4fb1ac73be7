#include "services/gateway/tools/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "common/config/lock.h"
#include "services/gateway/tools/search_mode.h"

#define HASHING_MEMORY (8 * LOCK_MAX_BYTES)

struct shelf {
    const struct endpoint *endpoint;
    struct tool *tools; /* by name */
    size_t count;
    size_t *order; /* their places, as the lock lists them */
    bool has_jobs;
    const struct search_mode *search_mode;
    const char *list;
    const char *marked_list;
};

struct catalog {
    const struct config *config;
    const cJSON *lock;
    struct shelf *shelves; /* one for each of the config's endpoints */
};

const cJSON *tool_argument(const struct tool *tool, const cJSON *arguments, const char *name)
{
    const cJSON *given = json_get(arguments, name);

    return given ? given : json_get(json_get(tool->binding, "defaults"), name);
}

/* The text that is hashed would otherwise stay for as long as the gateway runs. */
static const struct error *check_hash(const cJSON *entry, bool *fits)
{
    struct arena *scratch = arena_new(HASHING_MEMORY);
    const struct error *error;

    if (!scratch)
        return &error_no_memory;
    *fits = text_equal(json_get_text(entry, "hash"), lock_tool_hash(scratch, entry));
    error = error_if_arena_failed(scratch);
    arena_free(scratch);
    return error;
}

static bool suits_backend(const cJSON *binding, const struct backend *backend)
{
    if (backend->upstream)
        return json_get_text(binding, "name") && json_get_text(binding, "pin");
    return json_get_text(binding, "method") &&
           text_starts_with(json_get_text(binding, "path"), "/");
}

static const struct error *load_tool(struct arena *arena, const struct backend *backend,
                                     const cJSON *entry, struct tool *out)
{
    const cJSON *own_schema = json_get(json_get(entry, "binding"), "input_schema");
    bool hash_fits;

    TRY(check_hash(entry, &hash_fits));
    *out = (struct tool){
        .name = str_of(entry->string).data,
        .backend = backend,
        .entry = entry,
        .traits = lock_traits(backend->name, entry),
        .definition = json_get(entry, "definition"),
        .binding = json_get(entry, "binding"),
        .writes = !text_equal(json_get_text(entry, "risk"), "read"),
    };
    if (!hash_fits || !text_equal(json_get_text(out->definition, "name"), out->name) ||
        !suits_backend(out->binding, backend))
        return error_say(arena, &error_setup, "its entry for %s/%s is missing or was edited",
                         backend->name, out->name);
    return schema_compile(arena, own_schema ? own_schema : json_get(out->definition, "inputSchema"),
                          &out->input_schema);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct tool *)a)->name, ((const struct tool *)b)->name);
}

static const struct tool *find_on(const struct shelf *shelf, const char *name)
{
    return bsearch(&(struct tool){.name = name}, shelf->tools, shelf->count, sizeof(struct tool),
                   compare_names);
}

static const struct error *load_job(struct arena *arena, const struct shelf *shelf,
                                    const cJSON *locked, struct tool *starter)
{
    static const char *const roles[JOB_ROLE_COUNT] = {
        [JOB_STATUS] = "status", [JOB_RESULT] = "result", [JOB_CANCEL] = "cancel"};
    struct job *job = ARENA_NEW(arena, struct job);

    if (!job)
        return &error_no_memory;
    *job = (struct job){
        .id_field = json_get_text(locked, "id_field"),
        .state_field = json_get_text(locked, "state_field"),
        .message_field = json_get_text(locked, "message_field"),
        .progress_field = json_get_text(locked, "progress_field"),
        .states = json_get(locked, "states"),
        .poll_seconds = json_get_int_or(locked, "poll_seconds", 1),
        .keep_seconds = json_get_int_or(locked, "keep_seconds", 0),
    };
    for (size_t role = 0; role < JOB_ROLE_COUNT; role++) {
        const cJSON *entry = json_get(locked, roles[role]);
        const struct tool *tool = find_on(shelf, json_get_text_or(entry, "tool", ""));

        if ((entry || role != JOB_CANCEL) && (!tool || tool->backend != starter->backend))
            return error_say(arena, &error_setup, "the job of %s has lost its %s tool",
                             starter->name, roles[role]);
        job->companions[role] = (struct job_companion){tool, json_get_text(entry, "id_argument"),
                                                       json_get(entry, "carried")};
    }
    starter->job = job;
    return NULL;
}

static const cJSON *marked_as_task(struct arena *arena, const cJSON *definition)
{
    cJSON *marked = json_new_object(arena);
    const cJSON *member;

    cJSON_ArrayForEach(member, definition)
        json_add(arena, marked, J_VALUE(member->string, member));
    json_add(arena, marked, J_VALUE("execution", JSON(arena, J_TEXT("taskSupport", "optional"))));
    return marked;
}

/* A job points at other tools, so this comes once the shelf is sorted. */
static const struct error *load_jobs(struct arena *arena, struct shelf *shelf)
{
    for (struct tool *tool = shelf->tools; tool < shelf->tools + shelf->count; tool++) {
        const cJSON *job = json_get(tool->entry, "job");

        if (job)
            TRY(load_job(arena, shelf, job, tool));
        shelf->has_jobs = shelf->has_jobs || job;
    }
    return NULL;
}

static const struct error *list_was_edited(struct arena *arena, const struct shelf *shelf)
{
    return error_say(arena, &error_setup, "its tools for the endpoint %s were edited",
                     shelf->endpoint->name);
}

/* Takes what the config selects, which must be as many tools as the lock lists. */
static const struct error *load_tools(struct arena *arena, const struct config *config,
                                      const cJSON *lock, size_t listed, struct shelf *shelf)
{
    shelf->tools = ARENA_ARRAY(arena, struct tool, listed);
    if (!shelf->tools)
        return &error_no_memory;
    for (const struct backend *backend = config->backends; backend->name; backend++) {
        const cJSON *entries =
            json_get(json_get(json_get(lock, "backends"), backend->name), "tools");
        const cJSON *entry;

        cJSON_ArrayForEach(entry, entries) {
            if (!lock_lists(shelf->endpoint, lock_traits(backend->name, entry)))
                continue;
            if (shelf->count == listed)
                return list_was_edited(arena, shelf);
            TRY(load_tool(arena, backend, entry, &shelf->tools[shelf->count++]));
        }
    }
    qsort(shelf->tools, shelf->count, sizeof(struct tool), compare_names);
    return listed && shelf->count == listed ? NULL : list_was_edited(arena, shelf);
}

/* By "<backend>/<tool>". */
static const struct tool *find_qualified(const struct shelf *shelf, const cJSON *qualified_name)
{
    struct str name = str_of(json_text(qualified_name));
    struct str backend = str_cut(&name, '/');
    const struct tool *tool = find_on(shelf, name.data);

    return tool && str_is(backend, tool->backend->name) ? tool : NULL;
}

/* No hash covers an endpoint's list, so it must name each selected tool once. */
static const struct error *load_order(struct arena *arena, struct shelf *shelf, const cJSON *names)
{
    bool *is_named = ARENA_ARRAY(arena, bool, shelf->count);
    const cJSON *name;
    size_t count = 0;

    shelf->order = ARENA_ARRAY(arena, size_t, shelf->count);
    if (!is_named || !shelf->order)
        return &error_no_memory;
    cJSON_ArrayForEach(name, names) {
        const struct tool *tool = find_qualified(shelf, name);

        if (!tool || is_named[tool - shelf->tools])
            return list_was_edited(arena, shelf);
        is_named[tool - shelf->tools] = true;
        shelf->order[count++] = (size_t)(tool - shelf->tools);
    }
    return NULL;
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

static const struct error *load_shelf(struct arena *arena, const struct config *config,
                                      const cJSON *lock, const struct endpoint *endpoint,
                                      struct shelf *shelf)
{
    const cJSON *names = json_get(json_get(json_get(lock, "endpoints"), endpoint->name), "tools");

    shelf->endpoint = endpoint;
    TRY(load_tools(arena, config, lock, json_count(names), shelf));
    TRY(load_order(arena, shelf, names));
    TRY(load_jobs(arena, shelf));
    if (endpoint->search.is_on)
        TRY(search_mode_new(arena, config->name, shelf->tools, shelf->count, &shelf->search_mode));
    shelf->list = print_list(arena, config, shelf, NULL, false);
    shelf->marked_list =
        shelf->has_jobs ? print_list(arena, config, shelf, NULL, true) : shelf->list;
    return NULL;
}

static const struct error *load_shelves(struct arena *arena, struct catalog *catalog)
{
    const struct config *config = catalog->config;

    catalog->shelves =
        ARENA_ARRAY(arena, struct shelf, json_count(json_get(config->document.root, "endpoints")));
    for (size_t i = 0; catalog->shelves && config->endpoints[i].name; i++)
        TRY(load_shelf(arena, config, catalog->lock, &config->endpoints[i], &catalog->shelves[i]));
    return error_if_arena_failed(arena);
}

const struct error *catalog_load(struct arena *arena, const struct config *config,
                                 const struct catalog **out)
{
    struct catalog *catalog = ARENA_NEW(arena, struct catalog);
    const struct error *fault;

    if (!catalog)
        return &error_no_memory;
    catalog->config = config;
    TRY(lock_load(arena, config, &catalog->lock));
    fault = load_shelves(arena, catalog);
    if (fault)
        return lock_refuse(arena, config, fault);
    *out = catalog;
    return NULL;
}

const cJSON *catalog_lock(const struct catalog *catalog)
{
    return catalog->lock;
}

static const struct shelf *shelf_of(const struct catalog *catalog, const struct endpoint *endpoint)
{
    return &catalog->shelves[endpoint - catalog->config->endpoints];
}

const struct tool *catalog_find(const struct catalog *catalog, const struct endpoint *endpoint,
                                const char *name)
{
    return find_on(shelf_of(catalog, endpoint), name);
}

const struct tool *catalog_tools(const struct catalog *catalog, const struct endpoint *endpoint,
                                 size_t *count)
{
    *count = shelf_of(catalog, endpoint)->count;
    return shelf_of(catalog, endpoint)->tools;
}

bool catalog_has_jobs(const struct catalog *catalog, const struct endpoint *endpoint)
{
    return shelf_of(catalog, endpoint)->has_jobs;
}

const struct search_mode *catalog_search_mode(const struct catalog *catalog,
                                              const struct endpoint *endpoint)
{
    return shelf_of(catalog, endpoint)->search_mode;
}

const char *catalog_list(const struct catalog *catalog, struct arena *arena,
                         const struct endpoint *endpoint, const bool *visible, bool marks_tasks)
{
    const struct shelf *shelf = shelf_of(catalog, endpoint);

    if (memchr(visible, false, shelf->count))
        return print_list(arena, catalog->config, shelf, visible, marks_tasks);
    return marks_tasks ? shelf->marked_list : shelf->list;
}
