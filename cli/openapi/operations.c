#include "cli/openapi/names.h"
#include "cli/openapi/reading.h"
#include "common/json/flaws.h"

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
    const cJSON *list = as_list(arena, json_get(source, "tags"));
    cJSON *tags = json_new_array(arena);
    const cJSON *tag;

    cJSON_ArrayForEach(tag, list)
        json_add(arena, tags, J_TEXT(NULL, scalar_text(tag)));
    return unless_empty(tags);
}

/* Even `yes` or "true" in quotes, since the other reading would expose the operation. */
static bool is_ignored(const cJSON *source)
{
    const cJSON *flag = json_get(source, "x-tenantgate-ignore");

    return flag && !cJSON_IsFalse(flag);
}

/* Members beside a $ref add to those of its target, or replace them. */
static const struct error *follow_and_extend(const struct openapi *api, const cJSON *object,
                                             const cJSON **out)
{
    const cJSON *target;
    const cJSON *member;
    cJSON *both;

    *out = object;
    TRY(openapi_follow(api, object, &target));
    if (!cJSON_IsObject(target))
        return UNSUPPORTED(api->arena, "it is not an object");
    if (target == object)
        return NULL;
    both = json_with_members_of(api->arena, target);
    cJSON_ArrayForEach(member, object)
        if (!text_equal(member->string, "$ref"))
            json_set(api->arena, both, J_VALUE(member->string, member));
    if (json_is_doubtful(object) || json_is_doubtful(target) ||
        json_is_doubtful(json_get(object, "$ref")))
        json_doubt(both);
    *out = both;
    return NULL;
}

static const struct error *append_path(const struct openapi *api, const cJSON *entry,
                                       struct operation ***end)
{
    struct operation operation = {
        .name = "", .full_name = "", .method = "*", .path = entry->string};

    operation.problem = follow_and_extend(api, entry, &operation.path_item);
    if (operation.problem)
        return append(api->arena, end, operation);
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        const cJSON *written = json_get(operation.path_item, methods[i].key);

        if (!written)
            written = json_get(operation.path_item, methods[i].name);
        if (!written)
            continue;
        operation.method = methods[i].name;
        operation.problem = follow_and_extend(api, written, &operation.source);
        operation.tags = tags_of(api->arena, operation.source);
        if (!is_ignored(operation.source))
            TRY(append(api->arena, end, operation));
    }
    return NULL;
}

const struct error *openapi_operations(const struct openapi *api, struct operation **out)
{
    struct operation **end = out;
    const cJSON *entry;

    *out = NULL;
    cJSON_ArrayForEach(entry, api->paths)
        if (!text_starts_with(entry->string, "x-"))
            TRY(append_path(api, entry, &end));
    return name_operations(api, *out);
}
