/* One operation becomes a tool's input schema and its binding. */
#include <string.h>

#include "cli/openapi/draft.h"
#include "cli/openapi/key.h"
#include "cli/openapi/reading.h"
#include "cli/openapi/shape.h"
#include "cli/openapi/swagger.h"
#include "common/json/schema.h"

#define PATH_CHARACTERS STR_ALPHANUMERIC "-._~!$&'()*+,;=:@%/"
#define MAX_PATH_BYTES 2048
/* With the lock or a reply around it, a tool stays within the JSON depth that peers read. */
#define MAX_JSON_DEPTH 50

const struct error *draft_add_input(struct draft *draft, struct input input)
{
    struct input **end = &draft->inputs;

    while (*end)
        end = &(*end)->next;
    *end = ARENA_NEW(draft->arena, struct input);
    if (!*end)
        return &error_no_memory;
    **end = input;
    return NULL;
}

static const struct error *compile_schema(struct arena *arena, const cJSON *source,
                                          const struct schema **out)
{
    const struct error *error = schema_compile(arena, source, out);

    TRY(error_if_arena_failed(arena));
    return error ? UNSUPPORTED(arena, "%s", error->message) : NULL;
}

const struct error *draft_check_value(struct draft *draft, const cJSON *schema, const cJSON *value,
                                      const char **problem)
{
    struct arena *arena = draft->arena;
    cJSON *whole = json_with_members_of(arena, schema);
    const struct schema *compiled;
    struct schema_report report;
    const cJSON *definitions;
    const char *path;

    TRY(converter_definitions(draft->converter, schema, &definitions));
    json_add(arena, whole, J_VALUE("$defs", definitions));
    TRY(compile_schema(arena, whole, &compiled));
    *problem = NULL;
    if (schema_check(compiled, arena, value, &report))
        return NULL;
    path = report.problems[0].path;
    *problem = *path ? text_format(arena, "has %s, which %s", path, report.problems[0].message)
                     : report.problems[0].message;
    return NULL;
}

static bool names_other_server(const struct openapi *api, const cJSON *servers)
{
    const cJSON *usual = json_get(api->root, "servers");
    const cJSON *server;

    cJSON_ArrayForEach(server, servers)
        if (cJSON_IsArray(usual) &&
            text_equal(json_get_text(server, "url"), json_get_text(usual->child, "url")))
            return false;
    return json_count(servers) > 0;
}

static const struct error *check_operation(struct draft *draft)
{
    const struct operation *operation = draft->operation;
    const cJSON *servers = unless_empty(json_get(operation->source, "servers"));

    if (list_contains(LIST("HEAD", "OPTIONS", "TRACE"), operation->method))
        return UNSUPPORTED(draft->arena, "only GET, POST, PUT, PATCH and DELETE become tools");
    if (names_other_server(draft->api,
                           servers ? servers : json_get(operation->path_item, "servers")))
        return UNSUPPORTED(draft->arena, "it has servers of its own, and a backend has one url");
    return NULL;
}

static const struct error *read_outline(struct draft *draft)
{
    return outline_request(draft->api, draft->operation, &draft->outline);
}

static const struct error *check_path(struct draft *draft)
{
    struct arena *arena = draft->arena;
    const char *base = swagger_base_path(draft->api);
    const char *path = draft->path;

    if (path[0] != '/')
        return UNSUPPORTED(arena, "its path does not start with a slash");
    for (const struct input *input = draft->inputs; input; input = input->next) {
        const char *slot = text_format(arena, "{%s}", str_of(input->name).data);

        if (!text_equal(input->place, "path"))
            continue;
        if (!strstr(path, slot))
            return UNSUPPORTED(arena, "its path has no place for the parameter %s", input->name);
        path = text_replace(arena, path, slot, "x");
    }
    if (!text_is_made_of(path, PATH_CHARACTERS, MAX_PATH_BYTES))
        return UNSUPPORTED(
            arena, "its path has an undeclared parameter, or a character that paths may not have");
    if (base && !text_is_made_of(base, PATH_CHARACTERS, MAX_PATH_BYTES))
        return UNSUPPORTED(arena, "the basePath has a character that paths may not have");
    return NULL;
}

static const struct error *(*const stages[])(struct draft *draft) = {
    check_operation,    draft_read_replies,   read_outline,         draft_read_parameters,
    draft_read_body,    draft_check_flaws,    draft_apply_binds,    check_path,
    draft_offer_paging, draft_name_arguments, draft_apply_settings, draft_list_arguments,
};

static const struct error *start_draft(const struct openapi *api, const struct operation *operation,
                                       struct draft *out)
{
    *out = (struct draft){
        .api = api,
        .arena = api->arena,
        .operation = operation,
        .path = str_copy(api->arena, (struct str){operation->path, strcspn(operation->path, "#")}),
        .successes = outline_successes(api, operation),
        .warnings = json_new_array(api->arena),
        .bound = json_new_array(api->arena),
        .arguments_set = json_new_array(api->arena),
        .decided = json_new_array(api->arena),
        .parameters = json_new_array(api->arena),
        .defaults = json_new_object(api->arena),
    };
    out->converter = converter_new(api, out->warnings);
    return error_if_arena_failed(api->arena);
}

static const cJSON *binding_of(const struct draft *draft)
{
    struct arena *arena = draft->arena;
    const cJSON *key = JSON(arena, J_TEXT("argument", draft->key.name), J_TEXT("name", KEY_HEADER));
    const cJSON *paging = JSON(arena, J_TEXT("argument", draft->page_token.name));

    return JSON(
        arena, J_TEXT("method", draft->operation->method),
        J_TEXT("base_path", swagger_base_path(draft->api)), J_TEXT("path", draft->path),
        J_VALUE("parameters", unless_empty(draft->parameters)), J_VALUE("body", draft->body),
        J_TEXT("accept", draft->accept), J_VALUE("defaults", unless_empty(draft->defaults)),
        J_VALUE("bound", unless_empty(draft->bound)),
        J_VALUE("idempotency_key", draft->key.name ? key : NULL),
        J_VALUE("paging", draft->page_token.name ? paging : NULL),
        J_VALUE("result_fields", json_get(draft->settings, "result_fields")),
        J_VALUE("other_routes", unless_empty(openapi_other_routes(draft->api, draft->path))));
}

static bool nests_deeper(const cJSON *value, int levels)
{
    const cJSON *child;

    cJSON_ArrayForEach(child, value)
        if (levels == 0 || nests_deeper(child, levels - 1))
            return true;
    return false;
}

static const char *words(struct arena *arena, const cJSON *source, const char *key,
                         const char *fallback)
{
    struct str text = str_trim(str_of(json_get_text(source, key)));

    return text.len ? str_copy(arena, text) : fallback;
}

const struct error *openapi_compile(const struct openapi *api, const struct operation *operation,
                                    const cJSON *settings, struct compiled_operation *out)
{
    struct arena *arena = api->arena;
    const struct schema *compiled;
    struct draft draft;

    TRY(start_draft(api, operation, &draft));
    draft.settings = settings;
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        TRY(stages[i](&draft));
    out->title = words(arena, operation->source, "summary",
                       text_replace(arena, operation->full_name, "_", " "));
    out->description = words(arena, operation->source, "description", out->title);
    out->input_schema = draft.input_schema;
    out->binding = binding_of(&draft);
    out->warnings = json_text_list(arena, draft.warnings);
    out->arguments_set = draft.arguments_set;
    out->bytes = strlen(out->description) + shape_bytes(out->input_schema);
    TRY(check_tool_size(arena, out->bytes));
    if (nests_deeper(out->input_schema, MAX_JSON_DEPTH) ||
        nests_deeper(out->binding, MAX_JSON_DEPTH))
        return UNSUPPORTED(arena, "its schema is deeper than %d levels of JSON", MAX_JSON_DEPTH);
    return compile_schema(arena, out->input_schema, &compiled);
}

bool openapi_uses_bind(const struct openapi *api, const struct operation *operations,
                       const struct bind *bind)
{
    const struct bind alone[] = {*bind, {0}};
    struct openapi view = *api;
    struct draft draft;

    view.binds = alone;
    for (; operations; operations = operations->next)
        if (!operations->problem && !start_draft(&view, operations, &draft) &&
            !read_outline(&draft) && !draft_read_parameters(&draft) && !draft_read_body(&draft) &&
            (draft_apply_binds(&draft) || json_count(draft.bound)))
            return true;
    return false;
}
