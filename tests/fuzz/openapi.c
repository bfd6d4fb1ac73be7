/* An OpenAPI or Swagger description, compiled to tools. After a line of "%%%" comes a second file,
 * other.yaml. A $ref to anything else finds nothing. */
#include "cli/openapi.h"

#include <string.h>

#include "common/base/utf8.h"
#include "common/json/schema.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/outside.h"

#define ROOT_PATH "openapi.yaml"
#define DIVIDER "\n%%%\n"
#define DEEP_LIMITS ((struct json_limits){.depth = 128, .values = 4000000})

static const struct bind binds[] = {
    {.name = "org", .place = BIND_PATH, .field = "tenant"},
    {.name = "owner", .place = BIND_BODY, .field = "subject"},
    {0},
};

static const cJSON *through_the_lock(struct arena *arena, const cJSON *value)
{
    cJSON *read = NULL;

    HOLDS(!json_parse_within(arena, str_of(json_print(arena, value)), DEEP_LIMITS, &read));
    return read;
}

static bool fills_path(const cJSON *binding, struct str name)
{
    const cJSON *parameters = json_get(binding, "parameters");
    const cJSON *parameter;

    cJSON_ArrayForEach(parameter, parameters)
        if (text_equal(json_get_text(parameter, "in"), "path") &&
            str_is(name, json_get_text_or(parameter, "name", "")))
            return true;
    return false;
}

/* Whatever is compiled, the gateway must be able to load and to call. */
static void check_tool(struct arena *arena, const struct compiled_operation *tool)
{
    const cJSON *binding = through_the_lock(arena, tool->binding);
    struct str path = str_of(json_get_text(binding, "path"));
    const struct schema *schema;

    HOLDS(!schema_compile(arena, through_the_lock(arena, tool->input_schema), &schema));
    HOLDS(utf8_is_text(str_of(tool->title)) && utf8_is_text(str_of(tool->description)));
    HOLDS(*path.data == '/');
    while (memchr(path.data, '{', path.len)) {
        (void)str_cut(&path, '{');
        HOLDS(fills_path(binding, str_cut(&path, '}')));
    }
}

static void check_operation(const struct openapi *api, const struct operation *operation)
{
    struct compiled_operation tool;

    if (operation->problem)
        return;
    HOLDS(text_is_made_of(operation->name, STR_ALPHANUMERIC "_", OPENAPI_MAX_NAME_CHARS));
    for (const struct operation *other = operation->next; other; other = other->next)
        HOLDS(!text_equal(other->name, operation->name));
    (void)openapi_may_reply_with(api, operation, "job.id");
    if (!openapi_compile(api, operation, NULL, &tool))
        check_tool(api->arena, &tool);
}

void fuzz(struct arena *arena, struct str input)
{
    const char *divider = memmem(input.data, input.len, DIVIDER, strlen(DIVIDER));
    size_t other_at = divider ? (size_t)(divider - input.data) + strlen(DIVIDER) : input.len;
    struct outside_file files[] = {
        {ROOT_PATH, {input.data, divider ? (size_t)(divider - input.data) : input.len}},
        {"other.yaml", {input.data + other_at, input.len - other_at}},
        {0},
    };
    struct operation *operations;
    struct openapi api;

    outside_set_files(files);
    if (openapi_load(arena, ROOT_PATH, &api))
        return;
    api.binds = binds;
    HOLDS(utf8_is_text(str_of(openapi_title(&api))));
    HOLDS(text_is_printable(str_of(openapi_server_url(&api)).data));
    if (openapi_operations(&api, &operations))
        return;
    for (const struct operation *operation = operations; operation; operation = operation->next)
        check_operation(&api, operation);
}
