#include "services/gateway/tools/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/file.h"
#include "common/config/lock.h"

#define MAX_LOCK_BYTES (64 * MIB)
#define LOCK_LIMITS ((struct json_limits){.depth = 128, .values = 4000000})

struct shelf {
    struct tool *tools; /* by name */
    size_t count;
    const char *list;
    const char *marked_list; /* NULL if no tool starts a job */
};

struct catalog {
    const struct config *config;
    struct shelf *shelves; /* one for each of the config's endpoints */
};

const cJSON *tool_argument(const struct tool *tool, const cJSON *arguments, const char *name)
{
    const cJSON *given = json_get(arguments, name);

    return given ? given : json_get(json_get(tool->binding, "defaults"), name);
}

static const cJSON *entry_of(const cJSON *lock, const char *backend, const char *name)
{
    return json_get(json_get(json_get(json_get(lock, "backends"), backend), "tools"), name);
}

static const struct error *load_tool(struct arena *arena, const struct config *config,
                                     const cJSON *lock, const char *qualified_name,
                                     struct tool *out)
{
    struct str name = str_of(qualified_name);
    const char *backend = str_copy(arena, str_cut(&name, '/'));
    const cJSON *entry = entry_of(lock, backend, name.data);

    *out = (struct tool){
        .name = name.data,
        .backend = config_backend(config, backend),
        .definition = json_get(entry, "definition"),
        .binding = json_get(entry, "binding"),
        .writes = !text_equal(json_get_text(entry, "risk"), "read"),
    };
    if (!out->backend || !text_equal(json_get_text(entry, "hash"), lock_tool_hash(arena, entry)) ||
        !text_equal(json_get_text(out->definition, "name"), out->name) ||
        !json_get_text(out->binding, "method") ||
        !text_starts_with(json_get_text(out->binding, "path"), "/"))
        return error_say(arena, &error_setup, "its entry for %s is missing or was edited",
                         str_of(qualified_name).data);
    return schema_compile(arena, json_get(out->definition, "inputSchema"), &out->input_schema);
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
static const struct error *load_jobs(struct arena *arena, const cJSON *lock,
                                     const cJSON *definitions, struct shelf *shelf)
{
    cJSON *marked = json_new_array(arena);
    const cJSON *definition;
    bool has_jobs = false;

    for (struct tool *tool = shelf->tools; tool < shelf->tools + shelf->count; tool++) {
        const cJSON *job = json_get(entry_of(lock, tool->backend->name, tool->name), "job");

        if (job)
            TRY(load_job(arena, shelf, job, tool));
        has_jobs = has_jobs || job;
    }
    cJSON_ArrayForEach(definition, definitions) {
        bool starts_job = find_on(shelf, json_get_text(definition, "name"))->job;

        json_add(arena, marked,
                 J_VALUE(NULL, starts_job ? marked_as_task(arena, definition) : definition));
    }
    shelf->marked_list = has_jobs ? json_print(arena, marked) : NULL;
    return NULL;
}

/* No hash covers an endpoint's list, so it is compared with what the config's patterns select. */
static bool list_fits_config(struct arena *arena, const cJSON *lock,
                             const struct endpoint *endpoint, const cJSON *names)
{
    const cJSON *backends = json_get(lock, "backends");
    const cJSON *backend;
    size_t selected = 0;

    cJSON_ArrayForEach(backend, backends) {
        const cJSON *tools = json_get(backend, "tools");
        const cJSON *tool;

        cJSON_ArrayForEach(tool, tools) {
            const char *owner = str_of(backend->string).data;
            const char *name = str_of(tool->string).data;

            if (!lock_lists(endpoint, lock_traits(owner, tool)))
                continue;
            if (!json_has_text(names, text_format(arena, "%s/%s", owner, name)))
                return false;
            selected++;
        }
    }
    return selected > 0 && selected == json_count(names);
}

static const struct error *load_shelf(struct arena *arena, const struct config *config,
                                      const cJSON *lock, const struct endpoint *endpoint,
                                      struct shelf *shelf)
{
    const cJSON *names = json_get(json_get(json_get(lock, "endpoints"), endpoint->name), "tools");
    cJSON *definitions = json_new_array(arena);
    const cJSON *name;

    if (!list_fits_config(arena, lock, endpoint, names))
        return error_say(arena, &error_setup, "its tools for the endpoint %s were edited",
                         endpoint->name);
    shelf->tools = ARENA_ARRAY(arena, struct tool, json_count(names));
    if (!shelf->tools)
        return &error_no_memory;
    cJSON_ArrayForEach(name, names) {
        struct tool *tool = &shelf->tools[shelf->count++];

        TRY(load_tool(arena, config, lock, json_text(name), tool));
        json_add(arena, definitions, J_VALUE(NULL, tool->definition));
    }
    shelf->list = json_print(arena, definitions);
    qsort(shelf->tools, shelf->count, sizeof(struct tool), compare_names);
    return load_jobs(arena, lock, definitions, shelf);
}

static const struct error *load(struct arena *arena, const char *path, const char *config_hash,
                                struct catalog *catalog)
{
    const struct config *config = catalog->config;
    struct str text;
    cJSON *lock;

    TRY(file_read(arena, path, MAX_LOCK_BYTES, &text));
    TRY(json_parse_within(arena, text, LOCK_LIMITS, &lock));
    if (json_get_int_or(lock, "version", 0) != LOCK_VERSION)
        return error_say(arena, &error_setup, "this gateway reads only version %d", LOCK_VERSION);
    if (!text_equal(json_get_text(lock, "config_hash"), config_hash))
        return error_say(arena, &error_setup,
                         "the config's backends or endpoints have changed since it was made");
    catalog->shelves =
        ARENA_ARRAY(arena, struct shelf, json_count(json_get(config->document.root, "endpoints")));
    for (size_t i = 0; catalog->shelves && config->endpoints[i].name; i++)
        TRY(load_shelf(arena, config, lock, &config->endpoints[i], &catalog->shelves[i]));
    return error_if_arena_failed(arena);
}

const struct error *catalog_load(struct arena *arena, const struct config *config,
                                 const struct catalog **out)
{
    struct catalog *catalog = ARENA_NEW(arena, struct catalog);
    const struct error *error;
    const char *config_hash;
    const char *path;

    if (!catalog)
        return &error_no_memory;
    catalog->config = config;
    TRY(lock_path(config, &path));
    TRY(lock_config_hash(config, &config_hash));
    error = load(arena, path, config_hash, catalog);
    if (error)
        return error_say(arena, &error_setup,
                         "The lock %s cannot be used: %s. Run: tenantgate lock --config %s", path,
                         error_describe(arena, error), config->document.path);
    *out = catalog;
    return NULL;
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

bool catalog_has_jobs(const struct catalog *catalog, const struct endpoint *endpoint)
{
    return shelf_of(catalog, endpoint)->marked_list != NULL;
}

const char *catalog_list(const struct catalog *catalog, const struct endpoint *endpoint,
                         bool marks_tasks)
{
    const struct shelf *shelf = shelf_of(catalog, endpoint);

    return marks_tasks && shelf->marked_list ? shelf->marked_list : shelf->list;
}
