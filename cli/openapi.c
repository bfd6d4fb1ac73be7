#include "cli/openapi.h"

#include <ctype.h>
#include <string.h>

#include "common/base/buf.h"
#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/json/yaml.h"

#define MAX_REFERENCE_HOPS 16
#define LIMITS ((struct json_limits){.depth = 128, .values = 4000000})

const struct error error_unsupported = ERROR_KIND(500, "unsupported", "it is not supported");

static const struct {
    const char *key;
    const char *name;
} methods[] = {
    {"get", "GET"},       {"post", "POST"}, {"put", "PUT"},         {"patch", "PATCH"},
    {"delete", "DELETE"}, {"head", "HEAD"}, {"options", "OPTIONS"}, {"trace", "TRACE"},
};

/* As `>` writes it in Windows PowerShell. */
static bool is_utf16(struct str text)
{
    return text_starts_with(text.data, "\xFF\xFE") || text_starts_with(text.data, "\xFE\xFF");
}

/* libyaml reads UTF-16 and most JSON, but not JSON's surrogate pairs, and far more slowly. */
static const struct error *parse(struct arena *arena, const char *path, struct str text,
                                 cJSON **out)
{
    const struct error *error;

    if (!text_ends_with(path, ".json") || is_utf16(text))
        return yaml_parse(arena, path, text, LIMITS, out);
    if (!str_trim(text).len)
        return error_say(arena, &error_setup, "%s: the file is empty", path);
    error = json_parse_within(arena, utf8_without_bom(text), LIMITS, out);
    return error ? error_say(arena, &error_setup, "%s: %s", path, error->message) : NULL;
}

static const char *const *list_routes(struct arena *arena, const cJSON *paths)
{
    cJSON *routes = json_new_array(arena);
    const cJSON *entry;

    cJSON_ArrayForEach(entry, paths)
        if (text_starts_with(entry->string, "/"))
            json_add(arena, routes, J_TEXT(NULL, openapi_route(arena, entry->string)));
    return json_text_list(arena, routes);
}

const struct error *openapi_load(struct arena *arena, const char *location, struct openapi *out)
{
    struct str text;
    const cJSON *declared;
    const char *version;
    cJSON *root;

    TRY(file_read(arena, location, OPENAPI_MAX_BYTES, &text));
    TRY(parse(arena, location, text, &root));
    declared = json_get(root, "openapi");
    version = json_text(declared) ? json_text(declared) : json_number_text(declared);
    if (!text_starts_with(version, "3.0") && !text_starts_with(version, "3.1"))
        return error_say(arena, &error_setup,
                         "%s is not OpenAPI 3.0 or 3.1: it needs `openapi: 3.1.0` or the like",
                         location);
    *out = (struct openapi){
        .arena = arena, .root = root, .routes = list_routes(arena, json_get(root, "paths"))};
    return NULL;
}

const struct error *openapi_follow(const struct openapi *api, const cJSON *object,
                                   const cJSON **out)
{
    for (int hops = 0; json_get_text(object, "$ref"); hops++) {
        const char *reference = json_get_text(object, "$ref");

        object = json_pointer(api->arena, api->root, reference);
        if (!object || hops == MAX_REFERENCE_HOPS)
            return error_say(api->arena, &error_unsupported,
                             "the $ref %s leads to nothing in this file", reference);
    }
    *out = object;
    return NULL;
}

static bool starts_word(const unsigned char *c, bool is_first)
{
    /* The R of getReport, and of HTTPRequest. */
    return is_first || !isalnum(c[-1]) || (isupper(c[0]) && (!isupper(c[-1]) || islower(c[1])));
}

const char *openapi_snake_case(struct arena *arena, const char *text)
{
    struct buf out = buf_new(arena);

    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (!isalnum(*c))
            continue;
        if (starts_word(c, (const char *)c == text) && out.len)
            buf_add_char(&out, '_');
        buf_add_char(&out, (char)tolower(*c));
    }
    return buf_text(&out);
}

/* `end` points to the list's last link, and moves on. */
static const struct error *append(struct arena *arena, struct operation ***end,
                                  struct operation operation)
{
    struct operation *added = ARENA_NEW(arena, struct operation);

    if (!added)
        return &error_no_memory;
    *added = operation;
    **end = added;
    *end = &added->next;
    return NULL;
}

static const struct error *append_path(const struct openapi *api, const cJSON *entry,
                                       struct operation ***end)
{
    struct operation operation = {.name = "", .method = "*", .path = entry->string};

    operation.problem = openapi_follow(api, entry, &operation.path_item);
    if (operation.problem)
        return append(api->arena, end, operation);
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        operation.source = json_get(operation.path_item, methods[i].key);
        if (json_kind(operation.source) != JSON_OBJECT ||
            json_get_bool_or(operation.source, "x-tenantgate-ignore", false))
            continue;
        operation.method = methods[i].name;
        operation.name = openapi_snake_case(
            api->arena,
            json_get_text_or(operation.source, "operationId",
                             text_format(api->arena, "%s %s", methods[i].key, operation.path)));
        TRY(append(api->arena, end, operation));
    }
    return NULL;
}

const struct error *openapi_operations(const struct openapi *api, struct operation **out)
{
    const cJSON *paths = json_get(api->root, "paths");
    const cJSON *entry;

    *out = NULL;
    if (json_kind(paths) != JSON_OBJECT)
        return NULL;
    cJSON_ArrayForEach(entry, paths)
        if (!text_starts_with(entry->string, "x-"))
            TRY(append_path(api, entry, &out));
    return NULL;
}

const struct operation *openapi_find(const struct operation *operations, const char *prefix,
                                     const char *tool)
{
    if (!text_starts_with(tool, prefix))
        return NULL;
    while (operations && !text_equal(operations->name, tool + strlen(prefix)))
        operations = operations->next;
    return operations;
}
