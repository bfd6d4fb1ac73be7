#include <stdlib.h>
#include <string.h>

#include "common/base/percent.h"
#include "common/json/json.h"
#include "common/json/number.h"
#include "common/json/scanner.h"

#define TYPE_BITS 0xFF

enum json_kind json_kind(const cJSON *value)
{
    if (!value)
        return JSON_ABSENT;
    switch (value->type & TYPE_BITS) {
    case cJSON_Object:
        return JSON_OBJECT;
    case cJSON_Array:
        return JSON_ARRAY;
    case cJSON_String:
        return JSON_STRING;
    case cJSON_Raw:
        return value->valuestring[0] == '"' ? JSON_STRING : JSON_NUMBER;
    case cJSON_True:
    case cJSON_False:
        return JSON_BOOLEAN;
    default:
        return JSON_NULL;
    }
}

const cJSON *json_get(const cJSON *object, const char *key)
{
    const cJSON *member = key && json_kind(object) == JSON_OBJECT ? object->child : NULL;

    for (; member && member->string; member = member->next)
        if (*member->string == *key && strcmp(member->string, key) == 0)
            return member;
    return NULL;
}

static const cJSON *pointer_step(struct arena *arena, const cJSON *from, struct str step)
{
    const char *key = str_copy(arena, step);
    int64_t index;

    if (!cJSON_IsArray(from))
        return json_get(from, text_replace(arena, text_replace(arena, key, "~1", "/"), "~0", "~"));
    return str_to_int(step, INT64_MAX, &index) ? json_item(from, (size_t)index) : NULL;
}

const cJSON *json_pointer(struct arena *arena, const cJSON *root, const char *reference)
{
    const char *pointer;

    if (!text_starts_with(reference, "#") ||
        !percent_decode(arena, str_of(reference + 1), &pointer))
        return NULL;
    while (root && *pointer == '/') {
        struct str step = {pointer + 1, strcspn(pointer + 1, "/")};

        root = pointer_step(arena, root, step);
        pointer = step.data + step.len;
    }
    return *pointer ? NULL : root;
}

const cJSON *json_at_path(struct arena *arena, const cJSON *root, const char *path)
{
    struct str rest = str_of(path);

    while (root && rest.len)
        root = pointer_step(arena, root, str_cut(&rest, '.'));
    return path ? root : NULL;
}

const cJSON *json_item(const cJSON *array, size_t index)
{
    const cJSON *item = array ? array->child : NULL;

    for (; item && index; index--)
        item = item->next;
    return item;
}

size_t json_count(const cJSON *container)
{
    return (size_t)cJSON_GetArraySize(container);
}

const char *json_text(const cJSON *value)
{
    return cJSON_IsString(value) ? value->valuestring : NULL;
}

const char *json_get_text(const cJSON *object, const char *key)
{
    return json_text(json_get(object, key));
}

const char *json_get_text_or(const cJSON *object, const char *key, const char *fallback)
{
    const char *text = json_get_text(object, key);

    return text ? text : fallback;
}

struct str json_bytes(struct arena *arena, const cJSON *string)
{
    struct str token;
    char *bytes;

    if (!cJSON_IsRaw(string) || json_kind(string) != JSON_STRING)
        return str_of(json_text(string));
    token = str_of(string->valuestring);
    bytes = ARENA_ARRAY(arena, char, token.len);
    return bytes ? (struct str){bytes, json_decode_string(token, bytes)} : str_of("");
}

const char *const *json_text_list(struct arena *arena, const cJSON *array)
{
    static const char *const empty[] = {NULL};
    const char **list = ARENA_ARRAY(arena, const char *, json_count(array) + 1);
    const cJSON *item;
    size_t count = 0;

    if (!list || !cJSON_IsArray(array))
        return empty;
    cJSON_ArrayForEach(item, array)
        if (json_text(item))
            list[count++] = json_text(item);
    return list;
}

bool json_has_text(const cJSON *array, const char *text)
{
    const cJSON *item;

    cJSON_ArrayForEach(item, array)
        if (cJSON_IsArray(array) && text_equal(json_text(item), text))
            return true;
    return false;
}

const char *json_number_text(const cJSON *value)
{
    return json_kind(value) == JSON_NUMBER ? value->valuestring : NULL;
}

bool json_int(const cJSON *value, int64_t *out)
{
    const char *text = json_number_text(value);

    return text && number_to_int(text, out);
}

int64_t json_get_int_or(const cJSON *object, const char *key, int64_t fallback)
{
    int64_t number;

    return json_int(json_get(object, key), &number) ? number : fallback;
}

bool json_get_bool_or(const cJSON *object, const char *key, bool fallback)
{
    const cJSON *value = json_get(object, key);

    return cJSON_IsBool(value) ? cJSON_IsTrue(value) : fallback;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(const cJSON *const *)a)->string, (*(const cJSON *const *)b)->string);
}

const cJSON **json_sorted_members(struct arena *arena, const cJSON *object)
{
    const cJSON **members = ARENA_ARRAY(arena, const cJSON *, json_count(object) + 1);
    const cJSON *member;
    size_t count = 0;

    if (!members)
        return NULL;
    cJSON_ArrayForEach(member, object)
        members[count++] = member;
    qsort((void *)members, count, sizeof(const cJSON *), compare_keys);
    return members;
}
