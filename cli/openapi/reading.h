/* Small things that every reader of a description needs. */
#pragma once

#include "cli/openapi.h"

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

/* For what may be written as one value, or as a list of them. */
static inline const cJSON *as_list(struct arena *arena, const cJSON *value)
{
    return cJSON_IsArray(value) ? value : json_array_of(arena, value);
}

/* Whether the schema's own `type` is or lists this one. */
static inline bool has_type(const cJSON *schema, const char *type)
{
    const cJSON *types = json_get(schema, "type");

    return text_equal(json_text(types), type) || json_has_text(types, type);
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
