#include "cli/lock/drafts.h"

#include "cli/openapi/dialect.h"
#include "common/base/buf.h"

#define MAX_WARNINGS 20 /* for a schema, which may have thousands of unknown keywords */

struct translation {
    struct arena *arena;
    const cJSON *root;
    cJSON *warnings;
};

static const cJSON *translate(const struct translation *t, const cJSON *schema);

static const char *modern_name(const cJSON *schema, const char *keyword)
{
    if (list_contains(LIST("items", "additionalItems"), keyword) &&
        json_kind(json_get(schema, "items")) == JSON_ARRAY)
        return text_equal(keyword, "items") ? "prefixItems" : "items";
    if (text_equal(keyword, "definitions"))
        return "$defs";
    return text_equal(keyword, "dependencies") ? "dependentSchemas" : keyword;
}

enum schema_shape drafts_shape(const cJSON *schema, const cJSON *keyword)
{
    return schema_keyword_shape(modern_name(schema, keyword->string));
}

/* Follows the pointer, since "definitions" may as well be the name of a property. */
static const char *modern_reference(const struct translation *t, const char *reference)
{
    struct str rest = str_of(reference + 2);
    struct buf old = buf_new(t->arena);
    struct buf new = buf_new(t->arena);
    bool is_keyword = true;

    buf_add(&old, "#");
    buf_add(&new, "#");
    while (rest.len) {
        const cJSON *parent = json_pointer(t->arena, t->root, buf_text(&old));
        const char *step = str_copy(t->arena, str_cut(&rest, '/'));
        const char *modern = is_keyword ? modern_name(parent, step) : step;

        if (!parent)
            return reference;
        buf_format(&old, "/%s", step);
        buf_format(&new, "/%s", modern);
        is_keyword = !is_keyword || schema_keyword_shape(modern) == SHAPE_SCHEMA;
    }
    return buf_text(&new);
}

/* `earlier` is what the keyword's other spelling gave, if a schema has both. */
static const cJSON *translate_parts(const struct translation *t, const cJSON *keyword,
                                    const cJSON *earlier)
{
    bool is_list = json_kind(keyword) == JSON_ARRAY;
    const cJSON *part;
    cJSON *parts;

    if (!is_list && json_kind(keyword) != JSON_OBJECT)
        return keyword;
    parts = is_list ? json_new_array(t->arena)
                    : json_with_members_of(t->arena, cJSON_IsObject(earlier) ? earlier : NULL);
    cJSON_ArrayForEach(part, keyword) {
        bool is_names = text_equal(keyword->string, "dependencies") && cJSON_IsArray(part);
        const cJSON *modern =
            is_names ? JSON(t->arena, J_VALUE("required", part)) : translate(t, part);

        if (is_list || !earlier)
            json_add(t->arena, parts, J_VALUE(is_list ? NULL : part->string, modern));
        else
            json_set(t->arena, parts, J_VALUE(part->string, modern));
    }
    return parts;
}

static void translate_keyword(const struct translation *t, const cJSON *schema,
                              const cJSON *keyword, cJSON *out)
{
    const char *name = modern_name(schema, keyword->string);
    enum schema_shape shape = schema_keyword_shape(name);
    const char *text = json_text(keyword);

    if (text_equal(name, "$ref") && text_starts_with(text, "#/"))
        json_set(t->arena, out, J_TEXT(name, modern_reference(t, text)));
    else if (text_equal(name, "$id") && text_starts_with(text, "#"))
        json_set(t->arena, out, J_TEXT("$anchor", text[1] && text[1] != '/' ? text + 1 : NULL));
    else if (shape == SHAPE_SCHEMA)
        json_set(t->arena, out, J_VALUE(name, translate(t, keyword)));
    else if (shape > SHAPE_SCHEMA)
        json_set(t->arena, out, J_VALUE(name, translate_parts(t, keyword, json_get(out, name))));
    else if (shape != SHAPE_UNKNOWN || list_contains(LIST("$id", "$anchor"), name) ||
             (!text_equal(name, "additionalItems") && json_count(t->warnings) < MAX_WARNINGS &&
              dialect_keeps(t->arena, keyword, t->warnings)))
        json_set(t->arena, out, J_VALUE(name, keyword));
}

/* OpenAPI's keyword, which servers that wrap an API pass on. */
static void allow_null(struct arena *arena, cJSON *schema)
{
    const char *type = json_get_text(schema, "type");

    if (type && !text_equal(type, "null"))
        json_set(arena, schema, J_LIST("type", LIST(type, "null")));
}

static const cJSON *translate(const struct translation *t, const cJSON *schema)
{
    const cJSON *keyword;
    cJSON *out;

    if (json_kind(schema) != JSON_OBJECT)
        return schema;
    out = json_new_object(t->arena);
    cJSON_ArrayForEach(keyword, schema)
        translate_keyword(t, schema, keyword, out);
    dialect_modernize_bounds(t->arena, out);
    if (json_get_bool_or(schema, "nullable", false))
        allow_null(t->arena, out);
    return out;
}

const cJSON *drafts_modernize(struct arena *arena, const cJSON *root, cJSON *warnings)
{
    return translate(&(struct translation){arena, root, warnings}, root);
}
