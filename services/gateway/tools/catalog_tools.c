/* Loads an endpoint's tools. */
#include "services/gateway/tools/catalog_shelf.h"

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

    *out = (struct tool){
        .name = str_of(entry->string).data,
        .key = str_of(entry->string).data,
        .backend = backend,
        .entry = entry,
        .traits = lock_traits(backend->name, entry),
        .definition = json_get(entry, "definition"),
        .binding = json_get(entry, "binding"),
        .writes = !text_equal(json_get_text(entry, "risk"), "read"),
    };
    TRY(catalog_check_entry(arena, backend, out->name, entry,
                            text_equal(out->traits.name, out->name) &&
                                !lock_is_item_name(out->name) &&
                                suits_backend(out->binding, backend)));
    return schema_compile(arena, own_schema ? own_schema : json_get(out->definition, "inputSchema"),
                          &out->input_schema);
}

static const struct tool *find_on(const struct shelf *shelf, const char *name)
{
    return catalog_find_among(shelf->tools, shelf->count, name);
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

/* Takes what the config selects, which must be as many tools as the lock lists. */
static const struct error *load_tools(struct arena *arena, const struct config *config,
                                      const cJSON *lock, size_t listed, struct shelf *shelf)
{
    for (const struct backend *backend = config->backends; backend->name; backend++) {
        const cJSON *entries =
            json_get(json_get(json_get(lock, "backends"), backend->name), "tools");
        const cJSON *entry;

        cJSON_ArrayForEach(entry, entries) {
            if (!lock_lists(shelf->endpoint, lock_traits(backend->name, entry)))
                continue;
            if (shelf->count == listed)
                return shelf_was_edited(arena, shelf, "tools");
            TRY(load_tool(arena, backend, entry, &shelf->tools[shelf->count++]));
        }
    }
    catalog_sort(shelf->tools, shelf->count);
    return shelf->locked && shelf->count == listed ? NULL : shelf_was_edited(arena, shelf, "tools");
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
            return shelf_was_edited(arena, shelf, "tools");
        is_named[tool - shelf->tools] = true;
        shelf->order[count++] = (size_t)(tool - shelf->tools);
    }
    return NULL;
}

const struct error *shelf_load_tools(struct arena *arena, const struct catalog *catalog,
                                     size_t items, struct shelf *shelf)
{
    const cJSON *names = json_get(shelf->locked, "tools");

    shelf->tools = ARENA_ARRAY(arena, struct tool, json_count(names) + items);
    if (!shelf->tools)
        return &error_no_memory;
    TRY(load_tools(arena, catalog->config, catalog->lock, json_count(names), shelf));
    TRY(load_order(arena, shelf, names));
    return load_jobs(arena, shelf);
}
