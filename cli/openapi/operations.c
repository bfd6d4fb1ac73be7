#include <string.h>

#include "cli/openapi/names.h"
#include "cli/openapi/reading.h"

const struct error error_unsupported = ERROR_KIND(500, "unsupported", "it is not supported");

static const struct {
    const char *key;
    const char *name;
} methods[] = {
    {"get", "GET"},       {"post", "POST"}, {"put", "PUT"},         {"patch", "PATCH"},
    {"delete", "DELETE"}, {"head", "HEAD"}, {"options", "OPTIONS"}, {"trace", "TRACE"},
};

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

/* YAML reads a tag such as 2024 as a number, and some files give one tag without a list. */
static const cJSON *tags_of(struct arena *arena, const cJSON *source)
{
    const cJSON *written = json_get(source, "tags");
    const cJSON *list = cJSON_IsArray(written) ? written : json_array_of(arena, written);
    cJSON *tags = json_new_array(arena);
    const cJSON *tag;

    cJSON_ArrayForEach(tag, list)
        json_add(arena, tags, J_TEXT(NULL, scalar_text(tag)));
    return unless_empty(tags);
}

static const struct error *append_path(const struct openapi *api, const cJSON *entry,
                                       struct operation ***end)
{
    struct operation operation = {
        .name = "", .full_name = "", .method = "*", .path = entry->string};

    operation.problem = openapi_follow(api, entry, &operation.path_item);
    if (operation.problem)
        return append(api->arena, end, operation);
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        operation.source = json_get(operation.path_item, methods[i].key);
        if (json_kind(operation.source) != JSON_OBJECT ||
            json_get_bool_or(operation.source, "x-tenantgate-ignore", false))
            continue;
        operation.method = methods[i].name;
        operation.tags = tags_of(api->arena, operation.source);
        TRY(append(api->arena, end, operation));
    }
    return NULL;
}

const struct error *openapi_operations(const struct openapi *api, struct operation **out)
{
    const cJSON *paths = json_get(api->root, "paths");
    struct operation **end = out;
    const cJSON *entry;

    *out = NULL;
    if (json_kind(paths) != JSON_OBJECT)
        return NULL;
    cJSON_ArrayForEach(entry, paths)
        if (!text_starts_with(entry->string, "x-"))
            TRY(append_path(api, entry, &end));
    return name_operations(api, *out);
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
