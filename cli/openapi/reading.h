/* Small things that every reader of a description needs. */
#pragma once

#include "cli/openapi.h"

#define UNSUPPORTED(arena, ...) error_say(arena, &error_unsupported, __VA_ARGS__)

#define MAX_TOOL_KIB 512

static inline const struct error *check_tool_size(struct arena *arena, size_t bytes)
{
    return bytes > MAX_TOOL_KIB * KIB
               ? UNSUPPORTED(arena, "its definition would take over %d KiB", MAX_TOOL_KIB)
               : NULL;
}

/* Text, or a number that YAML made of it for want of quotes. Otherwise NULL. */
static inline const char *scalar_text(const cJSON *value)
{
    return json_text(value) ? json_text(value) : json_number_text(value);
}

static inline const cJSON *unless_empty(const cJSON *container)
{
    return json_count(container) ? container : NULL;
}

/* NULL unless it is an object, so that each member of the result has a key. */
static inline const cJSON *object_at(const cJSON *parent, const char *key)
{
    const cJSON *value = json_get(parent, key);

    return cJSON_IsObject(value) ? value : NULL;
}

static inline cJSON *shallow_copy(struct arena *arena, const cJSON *object)
{
    cJSON *copy = json_new_object(arena);
    const cJSON *member;

    cJSON_ArrayForEach(member, object)
        json_add(arena, copy, J_VALUE(member->string, member));
    return copy;
}

/* For an array that is a set. */
static inline void add_once(struct arena *arena, cJSON *array, const char *text)
{
    if (!json_has_text(array, text))
        json_add(arena, array, J_TEXT(NULL, text));
}

/* YAML 1.2 reads `yes` as text, like "true" in quotes. Taking either for false would be silent. */
static inline const struct error *check_flag(struct arena *arena, const cJSON *object,
                                             const char *key)
{
    enum json_kind kind = json_kind(json_get(object, key));

    if (kind > JSON_NULL && kind != JSON_BOOLEAN)
        return UNSUPPORTED(arena, "write `%s` as true or false, without quotes", key);
    return NULL;
}
