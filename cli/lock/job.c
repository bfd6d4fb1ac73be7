#include "cli/lock/job.h"

#include <string.h>

#define DEFAULT_STATE_FIELD "status"
#define DEFAULT_POLL_SECONDS 2
#define DEFAULT_KEEP_SECONDS 86400

static const struct {
    const char *name;
    const char *const *spellings;
} endings[] = {
    {"completed", LIST("completed", "complete", "succeeded", "success", "successful", "done",
                       "finished", "ready")},
    {"failed", LIST("failed", "failure", "error", "errored", "expired", "timed_out", "timeout")},
    {"cancelled", LIST("cancelled", "canceled", "aborted", "stopped")},
};

struct job_builder {
    const struct config *config;
    const struct locked_backend *backend;
    struct arena *arena;
    const char *starter;
    const cJSON *written;
    const char *id_argument; /* as written; may be NULL */
    bool id_argument_is_used;
    cJSON *job;
};

static const struct error *read_key(const struct job_builder *j, const char *key, const char **out)
{
    return config_document_text(&j->config->document, json_get(j->written, key), out);
}

/* NULL unless the tool is exposed. */
static const cJSON *entry_of(const struct job_builder *j, const char *name)
{
    const struct candidate *tool = lock_find_tool(j->backend, name);

    return tool ? tool->entry : NULL;
}

static const cJSON *input_schema_of(const struct job_builder *j, const char *tool)
{
    return json_get(json_get(entry_of(j, tool), "definition"), "inputSchema");
}

static const cJSON *arguments_of(const struct job_builder *j, const char *tool)
{
    return json_get(input_schema_of(j, tool), "properties");
}

static bool must_be_given(const struct job_builder *j, const char *tool, const char *argument)
{
    return json_has_text(json_get(input_schema_of(j, tool), "required"), argument);
}

/* The API requires those with a default too: the gateway fills them in. */
static bool always_sends(const struct job_builder *j, const char *tool, const char *argument)
{
    const cJSON *binding = json_get(entry_of(j, tool), "binding");

    return must_be_given(j, tool, argument) || json_get(json_get(binding, "defaults"), argument);
}

/* Clients without tasks follow a job through the plain tools. */
static const struct error *check_exposed(const struct job_builder *j, const cJSON *at,
                                         const char *name)
{
    const struct candidate *starter = lock_find_tool(j->backend, j->starter);
    const struct candidate *tool = lock_find_tool(j->backend, name);
    const struct candidate *renamed = lock_find_renamed(j->backend, name);
    const char *backend = j->backend->config->name;

    if (!tool && renamed)
        return LOCK_FAIL(j, at, "%s was renamed, so write %s", name, renamed->traits.name);
    if (!tool)
        return LOCK_FAIL(j, at,
                         "the backend %s has no tool named %s; correct the name, with any prefix",
                         backend, name);
    for (const struct endpoint *endpoint = j->config->endpoints; endpoint->name; endpoint++)
        if (lock_lists(endpoint, starter->traits) && !lock_lists(endpoint, tool->traits))
            return LOCK_FAIL(j, at, "the endpoint %s exposes %s, so add %s/%s to its tools",
                             endpoint->name, j->starter, backend, name);
    if (!tool->entry)
        return LOCK_FAIL(j, at, "%s was skipped; correct its operation, or name another tool",
                         name);
    return NULL;
}

static const struct error *check_companion(const struct job_builder *j, const cJSON *at,
                                           const char *tool, bool must_read)
{
    if (text_equal(tool, j->starter))
        return LOCK_FAIL(j, at, "%s starts the job; name another tool here", tool);
    TRY(check_exposed(j, at, tool));
    if (must_read && !text_equal(json_get_text(entry_of(j, tool), "risk"), "read"))
        return LOCK_FAIL(
            j, at,
            "polls call %s again and again, so it must be a read; if it changes nothing, "
            "give it `risk: read`",
            tool);
    return NULL;
}

/* The tool's one required argument, or else the one that the starting call cannot supply. */
static const char *sole_required_argument(const struct job_builder *j, const char *tool)
{
    const cJSON *required = json_get(input_schema_of(j, tool), "required");
    const char *found = NULL;
    const cJSON *name;

    cJSON_ArrayForEach(name, required) {
        if (json_count(required) > 1 && always_sends(j, j->starter, json_text(name)))
            continue;
        if (found)
            return NULL;
        found = json_text(name);
    }
    return found;
}

/* NULL if it cannot be told. */
static const char *choose_id_argument(struct job_builder *j, const char *tool)
{
    const char *field = json_get_text_or(j->job, "id_field", "");
    const char *last_part = strrchr(field, '.') ? strrchr(field, '.') + 1 : field;

    if (json_get(arguments_of(j, tool), j->id_argument)) {
        j->id_argument_is_used = true;
        return j->id_argument;
    }
    return json_get(arguments_of(j, tool), last_part) ? last_part : sole_required_argument(j, tool);
}

static const struct error *list_carried(const struct job_builder *j, const cJSON *at,
                                        const char *tool, const char *id_argument, cJSON *carried)
{
    const cJSON *arguments = arguments_of(j, tool);
    const cJSON *argument;

    cJSON_ArrayForEach(argument, arguments) {
        const char *name = argument->string;

        if (text_equal(name, id_argument) || !always_sends(j, tool, name))
            continue;
        if (must_be_given(j, tool, name) && !always_sends(j, j->starter, name))
            return LOCK_FAIL(
                j, at,
                "%s needs %s, which a call of %s may lack; make it a required input of "
                "both, or set id_argument if it takes the job's id",
                tool, name, j->starter);
        if (json_get(arguments_of(j, j->starter), name))
            json_add(j->arena, carried, J_TEXT(NULL, name));
    }
    return NULL;
}

static const struct error *add_companion(struct job_builder *j, const char *role)
{
    const cJSON *at = json_get(j->written, role);
    cJSON *carried = json_new_array(j->arena);
    const char *id_argument;
    const char *tool;

    TRY(read_key(j, role, &tool));
    if (!tool)
        return NULL;
    TRY(check_companion(j, at, tool, !text_equal(role, "cancel")));
    id_argument = choose_id_argument(j, tool);
    if (!id_argument)
        return LOCK_FAIL(j, at, "which argument of %s takes the job's id? Set id_argument", tool);
    TRY(list_carried(j, at, tool, id_argument, carried));
    json_add(j->arena, j->job,
             J_VALUE(role, JSON(j->arena, J_TEXT("tool", tool), J_TEXT("id_argument", id_argument),
                                J_VALUE("carried", carried))));
    return NULL;
}

static const struct error *add_companions(struct job_builder *j)
{
    TRY(read_key(j, "id_argument", &j->id_argument));
    TRY(add_companion(j, "status"));
    TRY(add_companion(j, "result"));
    TRY(add_companion(j, "cancel"));
    if (j->id_argument && !j->id_argument_is_used)
        return LOCK_FAIL(j, json_get(j->written, "id_argument"),
                         "none of the job's tools has an argument named %s; correct id_argument",
                         j->id_argument);
    return NULL;
}

/* A mistyped field would otherwise show only as a task that never begins, or never ends. */
static const struct error *add_field(struct job_builder *j, const char *key, const char *locked_as,
                                     const char *tool, const char *fallback)
{
    const cJSON *at = json_get(j->written, key);
    const char *field;

    TRY(read_key(j, key, &field));
    field = field ? field : fallback;
    if (field && !openapi_may_reply_with(&j->backend->api,
                                         lock_find_tool(j->backend, tool)->operation, field))
        return LOCK_FAIL(
            j, at ? at : j->written,
            "the reply of %s has no field %s; set `%s` to one that it has, or declare it "
            "in the OpenAPI file",
            tool, field, key);
    json_add(j->arena, j->job, J_TEXT(locked_as, field));
    return NULL;
}

static const struct error *add_status_fields(struct job_builder *j)
{
    const char *tool;

    TRY(read_key(j, "status", &tool));
    TRY(add_field(j, "state_field", "state_field", tool, DEFAULT_STATE_FIELD));
    TRY(add_field(j, "message_field", "message_field", tool, NULL));
    return add_field(j, "progress_field", "progress_field", tool, NULL);
}

static const struct error *add_written_states(const struct job_builder *j, const cJSON *values,
                                              cJSON *states)
{
    const cJSON *value;

    cJSON_ArrayForEach(value, values) {
        const char *text;

        TRY(config_document_text(&j->config->document, value, &text));
        text = text_lower(j->arena, text);
        if (json_get(states, text))
            return LOCK_FAIL(j, value, "the state \"%s\" is listed twice; keep one", text);
        json_add(j->arena, states, J_TEXT(text, values->string));
    }
    return NULL;
}

/* A written list replaces that ending's usual spellings, and wins over those of the others. */
static const struct error *add_states(struct job_builder *j)
{
    const cJSON *written = json_get(j->written, "states");
    cJSON *states = json_new_object(j->arena);

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        TRY(add_written_states(j, json_get(written, endings[i].name), states));
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        for (const char *const *usual = endings[i].spellings; *usual; usual++)
            if (!json_get(written, endings[i].name) && !json_get(states, *usual))
                json_add(j->arena, states, J_TEXT(*usual, endings[i].name));
    json_add(j->arena, j->job, J_VALUE("states", states));
    return NULL;
}

static void add_seconds(struct job_builder *j, const char *key, int64_t fallback)
{
    json_add(j->arena, j->job, J_INT(key, json_get_int_or(j->written, key, fallback)));
}

const struct error *lock_job(const struct locker *l, const struct locked_backend *backend,
                             const struct candidate *tool, const cJSON **out)
{
    struct job_builder j = {
        .backend = backend,
        .config = l->config,
        .arena = l->arena,
        .starter = tool->traits.name,
        .written = json_get(tool->settings, "job"),
    };

    *out = NULL;
    if (!j.written)
        return NULL;
    j.job = json_new_object(j.arena);
    TRY(add_field(&j, "id", "id_field", j.starter, NULL));
    TRY(add_companions(&j));
    TRY(add_status_fields(&j));
    TRY(add_states(&j));
    add_seconds(&j, "poll_seconds", DEFAULT_POLL_SECONDS);
    add_seconds(&j, "keep_seconds", DEFAULT_KEEP_SECONDS);
    *out = j.job;
    return NULL;
}
