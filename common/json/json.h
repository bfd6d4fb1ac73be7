/* Strict, exact JSON on cJSON trees. Their nodes lie in an arena, so they count toward its cap and
 * are wiped with it, and cJSON must never make or free one.
 *
 * cJSON would round numbers to doubles and cut strings at \u0000. Here both stay as cJSON_Raw
 * nodes that hold their source text, so every value prints as it was parsed. Read trees with the
 * functions below, not with cJSON's: they are case-sensitive, and they all accept NULL. */
#pragma once

#include <cjson/cJSON.h>

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/str.h"

/* Parsing */

struct json_limits {
    size_t depth;
    size_t values;
};

#define JSON_DEFAULT_LIMITS ((struct json_limits){.depth = 64, .values = 100000})
/* For text that has passed its limits already. The scanner's own on depth still holds. */
#define JSON_NO_LIMITS ((struct json_limits){.depth = SIZE_MAX, .values = SIZE_MAX})

extern const struct error error_bad_json;

/* Also refuses repeated keys, and keys that hold \u0000, since peers disagree on their meaning. */
const struct error *json_parse_within(struct arena *arena, struct str text,
                                      struct json_limits limits, cJSON **out) MUST_CHECK;
/* Within the default limits, and only an object will do. */
const struct error *json_parse_object(struct arena *arena, struct str text,
                                      const cJSON **out) MUST_CHECK;

/* For JSON that is only passed on: checks it and drops its white space, without building a tree. */
const struct error *json_compact(struct arena *arena, struct str text, size_t max_depth,
                                 const char **out) MUST_CHECK;
/* Whether it is valid, and has no white space to drop. */
bool json_is_compact(struct str text, size_t max_depth);

/* Reading */

enum json_kind {
    JSON_ABSENT,
    JSON_NULL,
    JSON_BOOLEAN,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
};

enum json_kind json_kind(const cJSON *value);
const cJSON *json_get(const cJSON *object, const char *key);
/* Follows a local reference such as "#/$defs/name" (RFC 6901). */
const cJSON *json_pointer(struct arena *arena, const cJSON *root, const char *reference);
/* Follows a dotted path such as "error.code" or "errors.0". A NULL path leads to nothing. */
const cJSON *json_at_path(struct arena *arena, const cJSON *root, const char *path);
/* NULL past the end. It walks the list, so it is not for loops. */
const cJSON *json_item(const cJSON *array, size_t index);
size_t json_count(const cJSON *container);

/* NULL unless the value is a string without \u0000. */
const char *json_text(const cJSON *value);
const char *json_get_text(const cJSON *object, const char *key);
const char *json_get_text_or(const cJSON *object, const char *key, const char *fallback);
/* The bytes of any string. */
struct str json_bytes(struct arena *arena, const cJSON *string);
/* The text items of an array, as a list; other items are left out. */
const char *const *json_text_list(struct arena *arena, const cJSON *array);
bool json_has_text(const cJSON *array, const char *text);

/* NULL unless the value is a number. */
const char *json_number_text(const cJSON *value);
/* False unless the value is a whole number that fits. */
bool json_int(const cJSON *value, int64_t *out) MUST_CHECK;
int64_t json_get_int_or(const cJSON *object, const char *key, int64_t fallback);
bool json_get_bool_or(const cJSON *object, const char *key, bool fallback);

/* Building
 *
 *     JSON(arena, J_TEXT("name", name), J_INT("age", 7), J_VALUE("owner", owner))
 *
 * A member whose value is NULL is left out, since clients cope with that better than with null.
 * J_VALUE shares its tree, so finish that first. If the arena fails, the builders return NULL,
 * which they and the printers all accept. */

enum json_member_type {
    JSON_MEMBER_TEXT,
    JSON_MEMBER_INT,
    JSON_MEMBER_BOOL,
    JSON_MEMBER_LIST,
    JSON_MEMBER_VALUE,
    JSON_MEMBER_RAW,
};

struct json_member {
    const char *key; /* NULL in an array */
    enum json_member_type type;
    const char *text;
    int64_t number;
    const char *const *list;
    const cJSON *value;
};

#define J_MEMBER_(name, ...) ((struct json_member){.key = (name), __VA_ARGS__})
#define J_TEXT(name, v) J_MEMBER_(name, .type = JSON_MEMBER_TEXT, .text = (v))
#define J_INT(name, v) J_MEMBER_(name, .type = JSON_MEMBER_INT, .number = (v))
#define J_BOOL(name, v) J_MEMBER_(name, .type = JSON_MEMBER_BOOL, .number = (v))
#define J_LIST(name, v) J_MEMBER_(name, .type = JSON_MEMBER_LIST, .list = (v))
#define J_VALUE(name, v) J_MEMBER_(name, .type = JSON_MEMBER_VALUE, .value = (v))
/* JSON text that is known to be valid, spliced in as it is. Only for printing. */
#define J_RAW(name, v) J_MEMBER_(name, .type = JSON_MEMBER_RAW, .text = (v))

#define JSON(arena, ...)                                             \
    json_object_of(arena, (const struct json_member[]){__VA_ARGS__}, \
                   sizeof((const struct json_member[]){__VA_ARGS__}) / sizeof(struct json_member))

cJSON *json_object_of(struct arena *arena, const struct json_member *members, size_t count);
cJSON *json_new_object(struct arena *arena);
cJSON *json_new_array(struct arena *arena);
cJSON *json_new_null(struct arena *arena);
/* NULL for NULL. */
cJSON *json_new_text(struct arena *arena, const char *text);
/* A member's value by itself. */
cJSON *json_value_of(struct arena *arena, struct json_member member);
/* An array of one item. */
cJSON *json_array_of(struct arena *arena, const cJSON *item);
/* A new object that shares all of `object`'s members, or those of them that are named and not null.
 */
cJSON *json_with_members_of(struct arena *arena, const cJSON *object);
cJSON *json_pick(struct arena *arena, const cJSON *object, const char *const *keys);

/* json_add appends; json_set first removes a member with the same key. The arena must last as long
 * as the container is used. */
void json_add(struct arena *arena, cJSON *container, struct json_member member);
void json_set(struct arena *arena, cJSON *object, struct json_member member);

/* Printing */

const char *json_print(struct arena *arena, const cJSON *value);
/* The same, but text is given as it is, without quotes. */
const char *json_print_bare(struct arena *arena, const cJSON *value);
/* Indented by two spaces, with a final newline. */
const char *json_print_pretty(struct arena *arena, const cJSON *value);
/* For hashing: compact, with keys in byte order. */
const char *json_print_canonical(struct arena *arena, const cJSON *value);
/* The same text for all equal values. This replaces cJSON_Compare, which is exponential. */
const char *json_print_comparable(struct arena *arena, const cJSON *value);
/* Quoted and escaped. The bytes must be UTF-8. */
void json_print_string(struct buf *out, struct str bytes);

/* Internal to common/json. */
/* A node of one of cJSON's types, with zeroed room for its text, or with a copy of that. */
cJSON *json_new_node(struct arena *arena, int type, size_t text_bytes);
cJSON *json_new_leaf(struct arena *arena, int type, struct str text);
void json_append(cJSON *container, cJSON *node);
/* New nodes throughout, which share the old ones' text. */
cJSON *json_copy(struct arena *arena, const cJSON *value);
/* An object's members in key order, ending with NULL. NULL if the arena has failed. */
const cJSON **json_sorted_members(struct arena *arena, const cJSON *object);
