#include "cli/lock/api.h"

#include <string.h>

#include "cli/exits.h"
#include "cli/lock/binds.h"
#include "cli/lock/findings.h"
#include "cli/lock/job.h"
#include "cli/lock/risk.h"
#include "cli/lock/settings.h"
#include "common/base/file.h"

static const char *prefix_of(const struct locked_backend *backend)
{
    return json_get_text_or(backend->written, "prefix", "");
}

/* It keeps the exit code, which tells a server that is down from a description that is wrong. */
static const struct error *blame_description(const struct locker *l,
                                             const struct locked_backend *backend,
                                             const struct error *error)
{
    const struct error *placed =
        LOCK_FAIL(l, json_get(backend->written, "openapi"), "%s", error_describe(l->arena, error));

    return error_say(l->arena, exit_kind_of(error), "%s", placed->message);
}

static const struct error *load_api(const struct locker *l, struct locked_backend *backend)
{
    const struct config_document *document = &l->config->document;
    const cJSON *written = json_get(backend->written, "openapi");
    const struct error *error;
    const char *location;

    TRY(config_document_text(document, written, &location));
    if (!openapi_is_url(location))
        location = file_beside(l->arena, document->path, location);
    error = openapi_load(l->arena, location, &backend->api);
    if (error)
        return blame_description(l, backend, error);
    backend->api.binds = backend->config->binds;
    backend->api.secret_header = backend->config->credential_header;
    backend->api.has_user_token = backend_knows_caller(backend->config);
    backend->api.max_name_chars = OPENAPI_MAX_NAME_CHARS - strlen(prefix_of(backend));
    return NULL;
}

static struct candidate candidate_for(const struct locker *l, const struct locked_backend *backend,
                                      const struct operation *operation)
{
    struct arena *arena = l->arena;
    const char *name = text_format(arena, "%s%s", prefix_of(backend), operation->name);
    const char *full_name =
        text_format(arena, "%s%s", prefix_of(backend), str_of(operation->full_name).data);
    const cJSON *written = json_get(backend->written, "tools");
    cJSON *settings = lock_settings_for(arena, written, name, full_name);
    const char *usual_risk = lock_usual_risk(arena, operation);
    const char *risk = json_get_text_or(settings, "risk", usual_risk);

    /* Whoever wrote "list_*" did not have list_destroy in mind. */
    if (text_equal(usual_risk, "destructive") && !text_equal(risk, usual_risk) &&
        !json_get(json_get(written, name), "risk")) {
        lock_warn(
            l, text_format(arena, "%s/%s", backend->config->name, name),
            "it stays destructive, though a pattern says %s; to lower its risk, set that under its own name",
            risk);
        json_set(arena, settings, J_VALUE("risk", NULL));
    }
    return (struct candidate){
        .operation = operation,
        .original_name = name,
        .full_name = full_name,
        .settings = settings,
        .traits.backend = backend->config->name,
        .traits.name = json_get_text_or(settings, "name", name),
        .traits.method = operation->method,
        .traits.risk = json_get_text_or(settings, "risk", usual_risk),
        .traits.tags = json_count(operation->tags) ? operation->tags : NULL,
    };
}

static const struct error *list_candidates(const struct locker *l, struct locked_backend *backend)
{
    struct arena *arena = l->arena;
    struct operation *operations;
    size_t count = 0;

    TRY(openapi_operations(&backend->api, &operations));
    for (const struct operation *operation = operations; operation; operation = operation->next)
        count++;
    backend->tools = ARENA_ARRAY(arena, struct candidate, count + 1);
    if (!backend->tools)
        return &error_no_memory;
    count = 0;
    for (const struct operation *operation = operations; operation; operation = operation->next)
        backend->tools[count++] = candidate_for(l, backend, operation);
    return error_if_arena_failed(arena);
}

static cJSON *entry_for(struct arena *arena, const struct candidate *tool,
                        const struct compiled_operation *compiled)
{
    const char *title = json_get_text_or(tool->settings, "title", compiled->title);
    const cJSON *hints = lock_hints(arena, title, tool->traits, json_get(tool->settings, "risk"));
    const cJSON *definition =
        JSON(arena, J_TEXT("name", tool->traits.name), J_TEXT("title", title),
             J_TEXT("description",
                    json_get_text_or(tool->settings, "description", compiled->description)),
             J_VALUE("inputSchema", compiled->input_schema), J_VALUE("annotations", hints));

    return JSON(arena, J_VALUE("definition", definition), J_VALUE("binding", compiled->binding),
                J_TEXT("risk", tool->traits.risk), J_VALUE("tags", tool->traits.tags));
}

static const struct error *compile(const struct locker *l, const struct locked_backend *backend,
                                   struct candidate *tool)
{
    struct compiled_operation compiled;

    TRY(tool->operation->problem);
    TRY(openapi_compile(&backend->api, tool->operation, tool->settings, &compiled));
    TRY(lock_binds_require(l->arena, backend->config, tool->settings, compiled.binding));
    for (size_t i = 0; i < list_length(compiled.warnings); i++)
        lock_warn(l, text_format(l->arena, "%s/%s", tool->traits.backend, tool->traits.name), "%s",
                  compiled.warnings[i]);
    tool->arguments_set = compiled.arguments_set;
    tool->bytes = compiled.bytes;
    tool->entry = entry_for(l->arena, tool, &compiled);
    return NULL;
}

/* A path that could not be read has no name to select, so it is always worth a word. */
static bool is_wanted(const struct locker *l, const struct candidate *tool)
{
    for (const struct endpoint *endpoint = l->config->endpoints; endpoint->name; endpoint++)
        if (lock_lists(endpoint, tool->traits))
            return true;
    return tool->operation->problem && !*tool->operation->name;
}

static const struct error *compile_or_skip(const struct locker *l,
                                           const struct locked_backend *backend,
                                           struct candidate *tool)
{
    const struct error *error = compile(l, backend, tool);

    if (error && error_is(error, &error_setup))
        return LOCK_FAIL(l, lock_settings_origin(backend, tool), "%s: %s", tool->original_name,
                         error->message);
    if (!error || !error_is(error, &error_unsupported))
        return error;
    tool->skipped = error->message;
    json_add(
        l->arena, l->skipped,
        J_VALUE(NULL,
                JSON(l->arena, J_TEXT("backend", tool->traits.backend),
                     J_TEXT("tool", tool->traits.name), J_TEXT("method", tool->operation->method),
                     J_TEXT("path", tool->operation->path), J_TEXT("reason", tool->skipped))));
    return NULL;
}

static const struct error *compile_wanted(const struct locker *l, struct locked_backend *backend)
{
    size_t bytes = 0;

    for (struct candidate *tool = backend->tools; tool->original_name; tool++) {
        if (is_wanted(l, tool))
            TRY(compile_or_skip(l, backend, tool));
        /* Tools share their parts until they are printed, so stop before that. */
        bytes += tool->bytes;
        if (bytes > LOCK_MAX_BYTES)
            return LOCK_FAIL(l, backend->written,
                             "the lock would be over %zu MiB; expose fewer tools",
                             (size_t)(LOCK_MAX_BYTES / MIB));
    }
    return NULL;
}

/* Files are read as tools need them, so this comes after those. */
static const struct error *review_reading(const struct locker *l,
                                          const struct locked_backend *backend)
{
    const struct error *outage = openapi_outage(&backend->api);
    const cJSON *flaws = openapi_flaws(&backend->api);
    const cJSON *flaw;

    cJSON_ArrayForEach(flaw, flaws)
        lock_warn(l, text_format(l->arena, "backend %s", backend->config->name), "%s",
                  json_text(flaw));
    return outage ? blame_description(l, backend, outage) : NULL;
}

/* A job names other tools, so it can be added only once they are all compiled. */
static const struct error *finish(const struct locker *l, const struct locked_backend *backend,
                                  const struct candidate *tool)
{
    const cJSON *job;

    lock_scan_own(l, tool);
    TRY(lock_job(l, backend, tool, &job));
    json_add(l->arena, tool->entry, J_VALUE("job", job));
    json_add(l->arena, tool->entry, J_TEXT("hash", lock_tool_hash(l->arena, tool->entry)));
    json_add(l->arena, backend->entries, J_VALUE(tool->traits.name, tool->entry));
    return NULL;
}

const struct error *lock_api_list(const struct locker *l, struct locked_backend *backend)
{
    TRY(load_api(l, backend));
    TRY(list_candidates(l, backend));
    TRY(lock_settings_check(l, backend));
    return lock_binds_check(l, backend);
}

const struct error *lock_api_finish(const struct locker *l, struct locked_backend *backend)
{
    TRY(compile_wanted(l, backend));
    TRY(review_reading(l, backend));
    lock_settings_warn_of_unused(l, backend);
    for (const struct candidate *tool = backend->tools; tool->original_name; tool++)
        if (tool->entry)
            TRY(finish(l, backend, tool));
    backend->section = JSON(l->arena, J_VALUE("tools", backend->entries));
    return NULL;
}
