#include "services/gateway/audit/arguments.h"

#include <string.h>

#include "common/base/utf8.h"

#define MAX_DEPTH 32 /* leaves readers room for what surrounds it */
#define MAX_SHAPE_DEPTH 8
#define TRUNCATION_BYTES 64 /* for what surrounds the start */

/* Names, booleans and nulls stay. A number can be an account's, so it goes as text does. */
/* NOLINTNEXTLINE(misc-no-recursion): to MAX_SHAPE_DEPTH */
static struct json_member shape_of(struct arena *arena, const char *key, const cJSON *value,
                                   int depth)
{
    enum json_kind kind = json_kind(value);
    const cJSON *item;
    cJSON *shape;

    if (kind == JSON_STRING || kind == JSON_NUMBER)
        return J_TEXT(key, kind == JSON_STRING ? "[text]" : "[number]");
    if (kind != JSON_OBJECT && kind != JSON_ARRAY)
        return J_VALUE(key, value);
    if (depth == MAX_SHAPE_DEPTH)
        return J_TEXT(key, kind == JSON_OBJECT ? "[object]" : "[array]");
    shape = kind == JSON_OBJECT ? json_new_object(arena) : json_new_array(arena);
    cJSON_ArrayForEach(item, value)
        json_add(arena, shape,
                 shape_of(arena, kind == JSON_OBJECT ? item->string : NULL, item, depth + 1));
    return J_VALUE(key, shape);
}

const char *audit_arguments(struct arena *arena, const char *setting, const cJSON *arguments)
{
    if (!arguments || text_equal(setting, "digest"))
        return NULL;
    if (!text_equal(setting, "full"))
        arguments = json_value_of(arena, shape_of(arena, NULL, arguments, 0));
    return audit_print_within(arena, arguments, AUDIT_MAX_ARGUMENT_BYTES);
}

const char *audit_print_within(struct arena *arena, const cJSON *value, size_t max_bytes)
{
    const char *whole = json_print(arena, value);
    const char *checked;
    struct str start;

    if (!utf8_is_text(str_of(whole)))
        whole = utf8_repair(arena, whole);
    if (strlen(whole) <= max_bytes && !json_compact(arena, str_of(whole), MAX_DEPTH, &checked))
        return checked;
    /* Quoting JSON at most doubles it. */
    start = utf8_prefix(str_of(whole), (max_bytes - TRUNCATION_BYTES) / 2);
    return json_print(arena, JSON(arena, J_TEXT("truncated", str_copy(arena, start)),
                                  J_INT("bytes", (int64_t)strlen(whole))));
}
