#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/lock_job.h"
#include "cli/openapi.h"
#include "common/base/file.h"
#include "common/config/lock.h"

/* Clients add a prefix of their own, and some models take only 64 characters in all. */
#define MAX_TOOL_NAME_CHARS 40
#define MAX_TOOLS_IN_VS_CODE 128

struct locker {
    struct arena *arena;
    const struct config *config;
    cJSON *backends;
};

static bool is_listed(const struct locker *l, const char *backend, const char *tool)
{
    for (const struct endpoint *endpoint = l->config->endpoints; endpoint->name; endpoint++)
        if (lock_lists(endpoint, (struct tool_traits){.backend = backend, .name = tool}))
            return true;
    return false;
}

static const char *usual_risk(const char *method)
{
    if (text_equal(method, "GET"))
        return "read";
    return text_equal(method, "DELETE") ? "destructive" : "write";
}

/* NULL if the operator set none. */
static const char *configured_risk(const cJSON *overrides, const char *tool)
{
    const char *risk = NULL;
    const cJSON *override;

    cJSON_ArrayForEach(override, overrides)
        if (text_matches(tool, override->string))
            risk = json_get_text_or(override, "risk", risk);
    return json_get_text_or(json_get(overrides, tool), "risk", risk);
}

static cJSON *tool_entry(struct arena *arena, const char *name, const char *configured,
                         const struct operation *operation,
                         const struct compiled_operation *compiled)
{
    const char *risk = configured ? configured : usual_risk(operation->method);
    bool reads = text_equal(risk, "read");
    /* In MCP, a tool that is not destructive only adds. */
    bool overwrites = !configured && list_contains(LIST("PUT", "PATCH"), operation->method);
    const cJSON *hints = JSON(
        arena, J_TEXT("title", compiled->title), J_BOOL("readOnlyHint", reads),
        J_BOOL("destructiveHint", overwrites || text_equal(risk, "destructive")),
        J_BOOL("idempotentHint", reads || list_contains(LIST("PUT", "DELETE"), operation->method)),
        J_BOOL("openWorldHint", false));
    const cJSON *definition =
        JSON(arena, J_TEXT("name", name), J_TEXT("title", compiled->title),
             J_TEXT("description", compiled->description),
             J_VALUE("inputSchema", compiled->input_schema), J_VALUE("annotations", hints));

    return JSON(arena, J_VALUE("definition", definition), J_VALUE("binding", compiled->binding),
                J_TEXT("risk", risk));
}

static const struct error *add_tool(const struct openapi *api, const cJSON *settings,
                                    const struct operation *operation, const char *name,
                                    cJSON *tools)
{
    struct compiled_operation compiled;
    const char *risk = configured_risk(json_get(settings, "tools"), name);

    if (!*operation->name || strlen(name) > MAX_TOOL_NAME_CHARS)
        return error_say(api->arena, &error_unsupported,
                         "its name must have 1 to %d letters, digits and underscores",
                         MAX_TOOL_NAME_CHARS);
    if (json_get(tools, name))
        return error_say(api->arena, &error_unsupported, "an earlier operation has the same name");
    TRY(openapi_compile(api, operation, json_get(json_get(settings, "tools"), name), &compiled));
    for (size_t i = 0; i < list_length(compiled.warnings); i++)
        (void)fprintf(stderr, "warning: %s/%s: %s\n", settings->string, name, compiled.warnings[i]);
    json_add(api->arena, tools,
             J_VALUE(name, tool_entry(api->arena, name, risk, operation, &compiled)));
    return NULL;
}

/* A mistyped name would silently leave a tool at a lower risk than its operator meant. */
static const struct error *check_overrides(const struct locker *l, const cJSON *settings,
                                           const struct operation *operations)
{
    const cJSON *overrides = json_get(settings, "tools");
    const char *prefix = json_get_text_or(settings, "prefix", "");
    const cJSON *override;

    cJSON_ArrayForEach(override, overrides) {
        bool is_pattern = strchr(override->string, '*');

        if (is_pattern && json_get(override, "job"))
            return config_document_error(&l->config->document, override,
                                         "a job belongs to one tool; write its name in place of %s",
                                         override->string);
        if (!is_pattern && !openapi_find(operations, prefix, override->string))
            return config_document_error(
                &l->config->document, override,
                "the backend %s has no tool named %s; correct the name, with any prefix",
                settings->string, override->string);
    }
    return NULL;
}

static const struct error *load_api(const struct locker *l, const cJSON *settings,
                                    struct openapi *out)
{
    const struct config_document *document = &l->config->document;
    const cJSON *written = json_get(settings, "openapi");
    const struct error *error;
    const char *path;

    TRY(config_document_text(document, written, &path));
    path = file_beside(l->arena, document->path, path);
    error = openapi_load(l->arena, path, out);
    if (error)
        return config_document_error(document, written, "%s", error->message);
    out->binds = config_backend(l->config, settings->string)->binds;
    out->secret_header = config_backend(l->config, settings->string)->credential_header;
    out->has_user_token = json_get(json_get(settings, "auth"), "provider") != NULL;
    return NULL;
}

/* A job names other tools, so it can be added only once they are all there. */
static const struct error *finish_tools(struct locker *l, const struct compiled_backend *backend)
{
    cJSON *tools = json_new_object(l->arena);
    const cJSON *tool;

    cJSON_ArrayForEach(tool, backend->tools) {
        cJSON *entry = json_new_object(l->arena);
        const cJSON *member;
        const cJSON *job;

        TRY(lock_job(backend, tool->string, &job));
        cJSON_ArrayForEach(member, tool)
            json_add(l->arena, entry, J_VALUE(member->string, member));
        json_add(l->arena, entry, J_VALUE("job", job));
        json_add(l->arena, entry, J_TEXT("hash", lock_tool_hash(l->arena, entry)));
        json_add(l->arena, tools, J_VALUE(tool->string, entry));
    }
    json_add(l->arena, l->backends,
             J_VALUE(backend->settings->string, JSON(l->arena, J_VALUE("tools", tools))));
    return NULL;
}

static const struct error *lock_backend(struct locker *l, const cJSON *settings)
{
    cJSON *tools = json_new_object(l->arena);
    struct operation *operations;
    struct openapi api = {0};

    TRY(load_api(l, settings, &api));
    TRY(openapi_operations(&api, &operations));
    TRY(check_overrides(l, settings, operations));
    for (const struct operation *operation = operations; operation; operation = operation->next) {
        const char *name = text_format(l->arena, "%s%s", json_get_text_or(settings, "prefix", ""),
                                       operation->name);
        const struct error *error = operation->problem;

        if (!error && is_listed(l, settings->string, name))
            error = add_tool(&api, settings, operation, name, tools);
        if (!error)
            continue;
        if (!error_is(error, &error_unsupported))
            return error;
        (void)fprintf(stderr, "skipped %s/%s (%s %s): %s\n", settings->string, name,
                      operation->method, operation->path, error->message);
    }
    return finish_tools(l,
                        &(struct compiled_backend){l->config, settings, &api, operations, tools});
}

/* `exposed` maps each tool's name to "backend/tool". */
static const struct error *expose(const struct locker *l, const cJSON *pattern, cJSON *exposed)
{
    const struct config_document *document = &l->config->document;
    struct str tool_pattern = str_of(json_text(pattern));
    const char *backend = str_copy(l->arena, str_cut(&tool_pattern, '/'));
    const cJSON *tools = json_get(json_get(l->backends, backend), "tools");
    const cJSON *tool;
    bool matched = false;

    cJSON_ArrayForEach(tool, tools) {
        const char *qualified = text_format(l->arena, "%s/%s", backend, tool->string);
        const char *earlier = json_get_text(exposed, tool->string);

        if (!text_matches(tool->string, tool_pattern.data))
            continue;
        matched = true;
        if (earlier && !text_equal(earlier, qualified))
            return config_document_error(document, pattern,
                                         "%s and %s have the same name; give one backend a prefix",
                                         earlier, qualified);
        if (!earlier)
            json_add(l->arena, exposed, J_TEXT(tool->string, qualified));
    }
    if (!matched)
        return config_document_error(
            document, pattern,
            "%s matches no tool; a tool's name is its operationId in snake case, after any prefix",
            json_text(pattern));
    return NULL;
}

static const struct error *lock_endpoint(const struct locker *l, const cJSON *settings,
                                         cJSON *endpoints)
{
    const cJSON *patterns = json_get(settings, "tools");
    cJSON *exposed = json_new_object(l->arena);
    cJSON *tools = json_new_array(l->arena);
    const cJSON *item;

    cJSON_ArrayForEach(item, patterns)
        TRY(expose(l, item, exposed));
    cJSON_ArrayForEach(item, exposed)
        json_add(l->arena, tools, J_VALUE(NULL, item));
    json_add(l->arena, endpoints,
             J_VALUE(settings->string, JSON(l->arena, J_VALUE("tools", tools))));
    return NULL;
}

static void print_summary(const char *path, const cJSON *endpoints)
{
    const cJSON *endpoint;

    printf("wrote %s\n", path);
    cJSON_ArrayForEach(endpoint, endpoints) {
        const cJSON *tools = json_get(endpoint, "tools");
        const cJSON *tool;

        printf("endpoint %s:\n", endpoint->string);
        cJSON_ArrayForEach(tool, tools)
            printf("  %s\n", json_text(tool));
        if (json_count(tools) > MAX_TOOLS_IN_VS_CODE)
            (void)fprintf(stderr, "warning: endpoint %s has %zu tools, and VS Code takes %d\n",
                          endpoint->string, json_count(tools), MAX_TOOLS_IN_VS_CODE);
    }
}

static const struct error *command_lock(struct arena *arena, const struct options *options)
{
    struct locker l = {.arena = arena, .backends = json_new_object(arena)};
    cJSON *endpoints = json_new_object(arena);
    const cJSON *section;
    const cJSON *settings;
    const cJSON *lock;
    const char *config_hash;
    const char *path;

    TRY(config_load(arena, option(options, "--config"), CONFIG_FOR_LOCK, &l.config));
    TRY(lock_config_hash(l.config, &config_hash));
    section = json_get(l.config->document.root, "backends");
    cJSON_ArrayForEach(settings, section)
        TRY(lock_backend(&l, settings));
    section = json_get(l.config->document.root, "endpoints");
    cJSON_ArrayForEach(settings, section)
        TRY(lock_endpoint(&l, settings, endpoints));

    lock = JSON(arena, J_INT("version", LOCK_VERSION), J_TEXT("config_hash", config_hash),
                J_VALUE("backends", l.backends), J_VALUE("endpoints", endpoints));
    TRY(lock_path(l.config, &path));
    TRY(file_replace(arena, path, str_of(json_print_pretty(arena, lock))));
    print_summary(path, endpoints);
    return NULL;
}

const struct command lock_commands[] = {
    {"lock", command_lock, .flags = {{"--config", "FILE", .needs = "a file"}},
     .summary = "compile the backends' tools into tenantgate.lock",
     .details =
         "Reads the config (by default TENANTGATE_CONFIG, or tenantgate.yaml) and its OpenAPI files.\n"
         "Writes TENANTGATE_LOCK, or tenantgate.lock beside the config.\n"},
    {0},
};
