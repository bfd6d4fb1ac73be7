#include "common/base/utf8.h"
#include "common/json/json.h"

static void tree_release(void *root)
{
    cJSON_Delete(root);
}

cJSON *json_own(struct arena *arena, cJSON *root)
{
    return arena_own(arena, root, tree_release);
}

cJSON *json_new_object(struct arena *arena)
{
    return json_own(arena, cJSON_CreateObject());
}

cJSON *json_new_array(struct arena *arena)
{
    return json_own(arena, cJSON_CreateArray());
}

cJSON *json_array_of(struct arena *arena, const cJSON *item)
{
    cJSON *array = json_new_array(arena);

    json_add(arena, array, J_VALUE(NULL, item));
    return array;
}

static bool attach(cJSON *container, const char *key, cJSON *node)
{
    if (key ? cJSON_AddItemToObject(container, key, node) : cJSON_AddItemToArray(container, node))
        return true;
    cJSON_Delete(node);
    return false;
}

/* A node that points into `value` and owns none of it. */
static cJSON *reference_to(const cJSON *value)
{
    cJSON *node = cJSON_CreateNull();

    if (node) {
        node->type = (value->type & ~cJSON_StringIsConst) | cJSON_IsReference;
        node->child = value->child;
        node->valuestring = value->valuestring;
        node->valueint = value->valueint;
    }
    return node;
}

static cJSON *node_for_list(struct arena *arena, const char *const *list)
{
    cJSON *array = cJSON_CreateArray();

    for (; array && list && *list; list++)
        if (!attach(array, NULL, cJSON_CreateString(utf8_repair(arena, *list))))
            arena_fail(arena);
    return array;
}

static cJSON *node_for(struct arena *arena, struct json_member member)
{
    switch (member.type) {
    case JSON_MEMBER_TEXT:
        return cJSON_CreateString(utf8_repair(arena, member.text));
    case JSON_MEMBER_INT:
        return cJSON_CreateRaw(text_from_int(arena, member.number));
    case JSON_MEMBER_BOOL:
        return cJSON_CreateBool(member.number != 0);
    case JSON_MEMBER_LIST:
        return node_for_list(arena, member.list);
    case JSON_MEMBER_VALUE:
        return reference_to(member.value);
    case JSON_MEMBER_RAW:
        return cJSON_CreateRaw(member.text);
    }
    return NULL;
}

void json_add(struct arena *arena, cJSON *container, struct json_member member)
{
    bool is_scalar = member.type == JSON_MEMBER_INT || member.type == JSON_MEMBER_BOOL;

    if (!container || !(is_scalar || member.text || member.list || member.value))
        return;
    if (!attach(container, member.key, node_for(arena, member)))
        arena_fail(arena);
}

void json_set(struct arena *arena, cJSON *object, struct json_member member)
{
    cJSON *old = cJSON_DetachItemFromObjectCaseSensitive(object, member.key);

    /* Other trees may share the old value, so it lives on with the arena. */
    if (old && !json_own(arena, old))
        return;
    json_add(arena, object, member);
}

cJSON *json_object_of(struct arena *arena, const struct json_member *members, size_t count)
{
    cJSON *object = json_new_object(arena);

    for (size_t i = 0; i < count; i++)
        json_add(arena, object, members[i]);
    return object;
}

cJSON *json_with_members_of(struct arena *arena, const cJSON *object)
{
    const cJSON *members = cJSON_IsObject(object) ? object : NULL;
    cJSON *copy = json_new_object(arena);
    const cJSON *member;

    cJSON_ArrayForEach(member, members)
        json_add(arena, copy, J_VALUE(member->string, member));
    return copy;
}

cJSON *json_pick(struct arena *arena, const cJSON *object, const char *const *keys)
{
    cJSON *picked = json_new_object(arena);

    for (; *keys; keys++)
        if (json_kind(json_get(object, *keys)) > JSON_NULL)
            json_add(arena, picked, J_VALUE(*keys, json_get(object, *keys)));
    return picked;
}
