#include "common/base/utf8.h"
#include "common/json/json.h"

cJSON *json_new_node(struct arena *arena, int type, size_t text_bytes)
{
    cJSON *node = arena_alloc(arena, 1, sizeof(*node) + text_bytes);

    if (node) {
        node->type = type;
        node->valuestring = text_bytes ? (char *)(node + 1) : NULL;
    }
    return node;
}

cJSON *json_new_leaf(struct arena *arena, int type, struct str text)
{
    cJSON *node = json_new_node(arena, type, text.len + 1);

    if (node)
        memcpy(node + 1, text.data, text.len);
    return node;
}

cJSON *json_new_object(struct arena *arena)
{
    return json_new_node(arena, cJSON_Object, 0);
}

cJSON *json_new_array(struct arena *arena)
{
    return json_new_node(arena, cJSON_Array, 0);
}

cJSON *json_new_null(struct arena *arena)
{
    return json_new_node(arena, cJSON_NULL, 0);
}

cJSON *json_array_of(struct arena *arena, const cJSON *item)
{
    cJSON *array = json_new_array(arena);

    json_add(arena, array, J_VALUE(NULL, item));
    return array;
}

/* As in cJSON's own lists, the first item's `prev` is the last. */
void json_append(cJSON *container, cJSON *node)
{
    if (container->child) {
        node->prev = container->child->prev;
        node->prev->next = node;
    } else {
        container->child = node;
    }
    container->child->prev = node;
}

/* A node that points into `value`. */
static cJSON *reference_to(struct arena *arena, const cJSON *value)
{
    cJSON *node = json_new_node(arena, value->type, 0);

    if (node) {
        node->child = value->child;
        node->valuestring = value->valuestring;
        node->valueint = value->valueint;
    }
    return node;
}

cJSON *json_new_text(struct arena *arena, const char *text)
{
    return text ? json_new_leaf(arena, cJSON_String, str_of(utf8_repair(arena, text))) : NULL;
}

static cJSON *node_for_list(struct arena *arena, const char *const *list)
{
    cJSON *array = json_new_array(arena);
    cJSON *item;

    for (; array && list && *list && (item = json_new_text(arena, *list)); list++)
        json_append(array, item);
    return array;
}

static cJSON *node_for(struct arena *arena, const struct json_member *member)
{
    char digits[INT_TEXT_BYTES];

    switch (member->type) {
    case JSON_MEMBER_TEXT:
        return json_new_text(arena, member->text);
    case JSON_MEMBER_INT:
        return json_new_leaf(arena, cJSON_Raw, str_from_int(digits, member->number));
    case JSON_MEMBER_BOOL:
        return json_new_node(arena, member->number ? cJSON_True : cJSON_False, 0);
    case JSON_MEMBER_LIST:
        return member->list ? node_for_list(arena, member->list) : NULL;
    case JSON_MEMBER_VALUE:
        return member->value ? reference_to(arena, member->value) : NULL;
    case JSON_MEMBER_RAW:
        return member->text ? json_new_leaf(arena, cJSON_Raw, str_of(member->text)) : NULL;
    }
    return NULL;
}

cJSON *json_value_of(struct arena *arena, struct json_member member)
{
    return node_for(arena, &member);
}

void json_add(struct arena *arena, cJSON *container, struct json_member member)
{
    cJSON *node = container ? node_for(arena, &member) : NULL;

    if (node && member.key)
        node->string = (char *)str_copy(arena, str_of(member.key));
    if (node && !arena_failed(arena))
        json_append(container, node);
}

void json_set(struct arena *arena, cJSON *object, struct json_member member)
{
    cJSON_DetachItemFromObjectCaseSensitive(object, member.key);
    json_add(arena, object, member);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree */
cJSON *json_copy(struct arena *arena, const cJSON *value)
{
    cJSON *copy = reference_to(arena, value);
    cJSON *item_copy;

    if (!copy)
        return NULL;
    copy->child = NULL;
    for (const cJSON *item = value->child; item && (item_copy = json_copy(arena, item));
         item = item->next) {
        item_copy->string = item->string;
        json_append(copy, item_copy);
    }
    return arena_failed(arena) ? NULL : copy;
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
