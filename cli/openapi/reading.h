/* Small things that every reader of a description needs. */
#pragma once

#include "cli/openapi.h"

#define UNSUPPORTED(arena, ...) error_say(arena, &error_unsupported, __VA_ARGS__)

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
