#include "services/gateway/tools/trim.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/utf8.h"
#include "services/gateway/tools/trim_lists.h"

#define MIN_SHARE 40 /* characters, below which a part is of no use to anyone */
#define MAX_PLACES 3
#define MAX_PLACE_NAME_CHARS 40

struct cutter {
    struct arena *arena;
    struct buf *places;
    int place_count;
};

/* In printed characters. A UTF-8 character counts once, at its first byte. */
static size_t size_of_byte(unsigned char byte)
{
    if (byte == '"' || byte == '\\' || (byte < ' ' && strchr("\b\f\n\r\t", byte)))
        return strlen("\\n");
    if (byte < ' ')
        return strlen("\\u0000");
    return (byte & 0xc0) == 0x80 ? 0 : 1;
}

static size_t size_of_text(const char *text)
{
    size_t size = strlen("\"\"");

    for (; *text; text++)
        size += size_of_byte((unsigned char)*text);
    return size;
}

/* What an item takes beside its value: a comma, and any key. */
static size_t overhead(const cJSON *container, const cJSON *item)
{
    return cJSON_IsObject(container) ? size_of_text(item->string) + strlen(":,") : strlen(",");
}

static size_t size_of(const cJSON *value)
{
    size_t size = strlen("[]");
    const cJSON *item;

    if (json_text(value))
        return size_of_text(json_text(value));
    if (cJSON_IsRaw(value))
        return strlen(value->valuestring);
    if (json_kind(value) < JSON_ARRAY)
        return cJSON_IsFalse(value) ? strlen("false") : strlen("true");
    cJSON_ArrayForEach(item, value)
        size += overhead(value, item) + size_of(item);
    return value->child ? size - strlen(",") : size;
}

static void note(struct cutter *c, const cJSON *value, size_t kept, size_t count, const char *what)
{
    const char *name = utf8_label(c->arena, value->string, MAX_PLACE_NAME_CHARS);

    if (c->place_count == MAX_PLACES)
        buf_add(c->places, ", and other parts are cut too");
    if (c->place_count++ < MAX_PLACES)
        buf_format(c->places, "%s%s has the first %zu of %zu %s", c->places->len ? ", " : "",
                   *name ? name : "a value", kept, count, what);
}

static const cJSON *fit(struct cutter *c, const cJSON *value, size_t room);

/* A number that is too long becomes text, since its first digits would be another number. */
static const cJSON *fit_text(struct cutter *c, const cJSON *value, size_t room)
{
    struct str whole =
        json_number_text(value) ? str_of(json_number_text(value)) : json_bytes(c->arena, value);
    size_t size = strlen("\"…\"");
    struct str kept = {whole.data, 0};

    while (kept.len < whole.len && whole.data[kept.len] &&
           (size += size_of_byte((unsigned char)whole.data[kept.len])) <= room)
        kept.len++;
    note(c, value, utf8_length(kept), utf8_length(whole), "characters");
    return json_new_text(c->arena, text_format(c->arena, "%s…", str_copy(c->arena, kept)));
}

/* Items stay whole, so that none seems to lack a field, unless not even the first fits. */
static const cJSON *fit_first_items(struct cutter *c, const cJSON *container, size_t room)
{
    bool is_list = cJSON_IsArray(container);
    cJSON *kept = is_list ? json_new_array(c->arena) : json_new_object(c->arena);
    const cJSON *first = container->child;
    size_t size = strlen("[]");
    size_t count = 0;

    for (const cJSON *item = first; item; item = item->next, count++) {
        size += overhead(container, item) + size_of(item);
        if (size > room)
            break;
        json_add(c->arena, kept, J_VALUE(is_list ? NULL : item->string, item));
    }
    size = first ? strlen("[]") + overhead(container, first) : room;
    if (first && count == 0 && room >= size + MIN_SHARE) {
        json_add(c->arena, kept,
                 J_VALUE(is_list ? NULL : first->string, fit(c, first, room - size)));
        count++;
    }
    if (count < trim_lists_count(container))
        note(c, container, count, trim_lists_count(container), is_list ? "items" : "members");
    return kept;
}

static int compare_sizes(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

/* The most that each member may take, if the small ones leave what they do not need to the large.
 */
static size_t fair_share(struct arena *arena, const cJSON *object, size_t room)
{
    size_t count = json_count(object);
    size_t *sizes = count < room ? ARENA_ARRAY(arena, size_t, count) : NULL;
    size_t spent = strlen("{}");
    const cJSON *member;
    size_t i = 0;

    if (!sizes)
        return 0;
    cJSON_ArrayForEach(member, object) {
        spent += overhead(object, member);
        sizes[i++] = size_of(member);
    }
    qsort(sizes, count, sizeof(*sizes), compare_sizes);
    for (i = 0; i < count && spent < room; spent += sizes[i++])
        if (sizes[i] > (room - spent) / (count - i))
            return (room - spent) / (count - i);
    return 0;
}

static const cJSON *fit(struct cutter *c, const cJSON *value, size_t room)
{
    const cJSON *member;
    size_t share;
    cJSON *kept;

    if (size_of(value) <= room)
        return value;
    if (json_kind(value) < JSON_ARRAY)
        return fit_text(c, value, room);
    share = cJSON_IsObject(value) ? fair_share(c->arena, value, room) : 0;
    if (share < MIN_SHARE)
        return fit_first_items(c, value, room);
    kept = json_new_object(c->arena);
    cJSON_ArrayForEach(member, value)
        json_add(c->arena, kept, J_VALUE(member->string, fit(c, member, share)));
    return kept;
}

const char *trim_to_size(struct arena *arena, const char *json, size_t room, struct buf *places)
{
    const cJSON *value;

    room = room < MIN_SHARE ? MIN_SHARE : room;
    value = trim_lists_parse(arena, json, room);
    if (!value)
        value = json_new_text(arena, json);
    return json_print(arena, value ? fit(&(struct cutter){arena, places, 0}, value, room) : NULL);
}
