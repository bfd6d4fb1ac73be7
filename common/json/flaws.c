#include "common/json/flaws.h"

#include <string.h>

#include "common/base/utf8.h"

/* Above cJSON's own flags, and copied with them. */
#define DOUBTFUL (cJSON_StringIsConst << 1)
#define MAX_NOTES 20
#define MAX_KEY_CHARS 80

struct settler {
    struct arena *arena;
    const char *name;
    cJSON *notes;
};

struct trail {
    const struct trail *parent;
    const char *key; /* NULL in an array */
    size_t index;
};

static const cJSON *settle(const struct settler *s, const struct trail *at, const cJSON *value);

bool json_is_doubtful(const cJSON *value)
{
    return value && (value->type & DOUBTFUL);
}

void json_doubt(cJSON *value)
{
    if (value)
        value->type |= DOUBTFUL;
}

static void note(const struct settler *s, const struct trail *at, const char *flaw)
{
    const char *path = "";

    if (json_count(s->notes) >= MAX_NOTES)
        return;
    for (; at; at = at->parent)
        path = at->key ? text_format(s->arena, "%s%s%s", at->parent ? "." : "",
                                     utf8_label(s->arena, at->key, MAX_KEY_CHARS), path)
                       : text_format(s->arena, "[%zu]%s", at->index, path);
    json_add(s->arena, s->notes,
             J_TEXT(NULL, text_format(s->arena, "%s: %s %s", s->name, *path ? path : "it", flaw)));
}

static size_t first_with_key(const cJSON *const *sorted, size_t count, const char *key)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;

        if (strcmp(sorted[middle]->string, key) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* `repeats` starts with the members that have the key of `first`, which is one of them. */
static void add_repeated(const struct settler *s, const struct trail *at, const cJSON *first,
                         const cJSON *const *repeats, cJSON *into)
{
    const char *printed = json_print(s->arena, first);
    cJSON *joined = json_new_object(s->arena);
    bool differs = false;
    const cJSON *member;

    note(s, at, "is repeated");
    for (; *repeats && text_equal((*repeats)->string, first->string); repeats++) {
        const cJSON *object = cJSON_IsObject(*repeats) ? *repeats : NULL;

        differs = differs || json_is_doubtful(*repeats) ||
                  !text_equal(printed, json_print(s->arena, *repeats));
        cJSON_ArrayForEach(member, object)
            json_add(s->arena, joined, J_VALUE(member->string, member));
    }
    json_add(s->arena, into,
             J_VALUE(at->key, settle(s, at, differs && cJSON_IsObject(first) ? joined : first)));
    if (differs && !arena_failed(s->arena))
        json_doubt(into->child->prev); /* the last */
}

static cJSON *settle_object(const struct settler *s, const struct trail *at, const cJSON *object)
{
    size_t count = json_count(object);
    const cJSON **sorted = json_sorted_members(s->arena, object);
    bool *is_done = ARENA_ARRAY(s->arena, bool, count + 1);
    cJSON *copy = json_new_object(s->arena);
    const cJSON *member;

    if (!sorted || !is_done || !copy)
        return NULL;
    cJSON_ArrayForEach(member, object) {
        const struct trail next = {at, member->string, 0};
        size_t i = first_with_key(sorted, count, member->string);

        if (!sorted[i + 1] || !text_equal(sorted[i + 1]->string, member->string))
            json_add(s->arena, copy, J_VALUE(member->string, settle(s, &next, member)));
        else if (!is_done[i])
            add_repeated(s, &next, member, sorted + i, copy);
        is_done[i] = true;
    }
    return copy;
}

static cJSON *settle_array(const struct settler *s, const struct trail *at, const cJSON *array)
{
    cJSON *copy = json_new_array(s->arena);
    const cJSON *item;
    size_t index = 0;

    cJSON_ArrayForEach(item, array)
        json_add(s->arena, copy,
                 J_VALUE(NULL, settle(s, &(struct trail){at, NULL, index++}, item)));
    return copy;
}

static const cJSON *settle(const struct settler *s, const struct trail *at, const cJSON *value)
{
    cJSON *copy;

    if (json_is_doubtful(value))
        note(s, at,
             cJSON_IsObject(value) ? "is or has a key that is not plain text"
                                   : "holds a control character");
    if (!value || !value->child)
        return value;
    copy = cJSON_IsObject(value) ? settle_object(s, at, value) : settle_array(s, at, value);
    if (json_is_doubtful(value))
        json_doubt(copy);
    return copy;
}

const cJSON *json_settle(struct arena *arena, const char *name, const cJSON *root, cJSON *notes)
{
    return settle(&(struct settler){arena, name, notes}, NULL, root);
}
