#include "cli/openapi/merge.h"

#include "cli/openapi/reading.h"
#include "cli/openapi/shape.h"
#include "common/json/schema.h"

/* The keywords of each group give one another their meaning, so two groups must not be mixed. */
static const char *const *const groups[] = {
    LIST("if", "then", "else"),
    LIST("contains", "minContains", "maxContains"),
};

static bool has_group_of(const cJSON *schema, const char *keyword)
{
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const char *const *member = groups[i]; *member; member++)
            if (list_contains(groups[i], keyword) && json_get(schema, *member))
                return true;
    return false;
}

static const struct error *merge_types(struct arena *arena, const cJSON *first, const cJSON *second,
                                       cJSON *into)
{
    const cJSON *ours = as_list(arena, first);
    const cJSON *theirs = as_list(arena, second);
    cJSON *shared = json_new_array(arena);
    const cJSON *type;

    cJSON_ArrayForEach(type, ours)
        if (json_has_text(theirs, json_text(type)))
            add_once(arena, shared, json_text(type));
    if ((json_has_text(ours, "integer") && json_has_text(theirs, "number")) ||
        (json_has_text(ours, "number") && json_has_text(theirs, "integer")))
        add_once(arena, shared, "integer");
    if (!json_count(shared))
        return UNSUPPORTED(arena, "an allOf asks for a value that is both %s and %s",
                           json_print(arena, first), json_print(arena, second));
    json_set(arena, into, J_VALUE("type", json_count(shared) == 1 ? shared->child : shared));
    return NULL;
}

static const struct error *merge_properties(struct arena *arena, const cJSON *first,
                                            const cJSON *second, cJSON *into)
{
    cJSON *properties = json_new_object(arena);
    const cJSON *property;

    cJSON_ArrayForEach(property, first) {
        const cJSON *other = json_get(second, property->string);
        cJSON *both = NULL;

        if (other)
            TRY(merge_schemas(arena, property, other, &both));
        json_add(arena, properties, J_VALUE(property->string, both ? both : property));
    }
    cJSON_ArrayForEach(property, second)
        if (!json_get(first, property->string))
            json_add(arena, properties, J_VALUE(property->string, property));
    json_set(arena, into, J_VALUE("properties", properties));
    return NULL;
}

static const cJSON *joined(struct arena *arena, const cJSON *first, const cJSON *second)
{
    cJSON *both = json_new_array(arena);
    const cJSON *item;

    cJSON_ArrayForEach(item, first)
        json_add(arena, both, J_VALUE(NULL, item));
    cJSON_ArrayForEach(item, second)
        if (!json_has_text(first, json_text(item)))
            json_add(arena, both, J_VALUE(NULL, item));
    return both;
}

/* What cannot be combined goes into `apart`. */
static const struct error *merge_keyword(struct arena *arena, const cJSON *earlier,
                                         const cJSON *keyword, cJSON *into, cJSON *apart)
{
    const char *name = keyword->string;
    const cJSON *own = json_get(earlier, name);
    bool is_grouped = has_group_of(earlier, name);
    cJSON *items = NULL;

    if ((!own && !is_grouped) || shape_is_annotation(name) || text_equal(name, "nullable")) {
        json_set(arena, into, J_VALUE(name, keyword));
    } else if (text_equal(name, "type")) {
        TRY(merge_types(arena, own, keyword, into));
    } else if (text_equal(name, "properties")) {
        TRY(merge_properties(arena, own, keyword, into));
    } else if (list_contains(LIST("required", "allOf"), name)) {
        json_set(arena, into, J_VALUE(name, joined(arena, own, keyword)));
    } else if (text_equal(name, "items") && cJSON_IsObject(own) && cJSON_IsObject(keyword)) {
        TRY(merge_schemas(arena, own, keyword, &items));
        json_set(arena, into, J_VALUE(name, items));
    } else if (text_equal(name, "additionalProperties")) {
        json_set(arena, into, J_VALUE(name, cJSON_IsFalse(own) ? own : keyword));
    } else if (is_grouped || !text_equal(json_print_comparable(arena, own),
                                         json_print_comparable(arena, keyword))) {
        json_add(arena, apart, J_VALUE(name, keyword));
    }
    return NULL;
}

static const struct error *merge_keywords(struct arena *arena, const cJSON *earlier,
                                          const cJSON *later, cJSON **out)
{
    cJSON *merged = json_with_members_of(arena, earlier);
    cJSON *apart = json_new_object(arena);
    const cJSON *keyword;

    cJSON_ArrayForEach(keyword, later)
        TRY(merge_keyword(arena, earlier, keyword, merged, apart));
    if (json_count(apart))
        json_set(arena, merged,
                 J_VALUE("allOf",
                         joined(arena, json_get(merged, "allOf"), json_array_of(arena, apart))));
    *out = merged;
    return NULL;
}

static bool has_subschemas(const cJSON *schema)
{
    const cJSON *keyword;

    cJSON_ArrayForEach(keyword, schema)
        if (schema_keyword_shape(keyword->string) >= SHAPE_SCHEMA)
            return true;
    return json_get(schema, "$ref") != NULL;
}

/* A part's unevaluated* sees only that part, so it must not come to stand beside another's. */
static const cJSON *sealed_from(struct arena *arena, const cJSON *part, const cJSON *other)
{
    if ((!json_get(part, "unevaluatedProperties") && !json_get(part, "unevaluatedItems")) ||
        !has_subschemas(other))
        return part;
    return JSON(arena, J_VALUE("type", json_get(part, "type")),
                J_VALUE("nullable", json_get(part, "nullable")),
                J_VALUE("readOnly", json_get(part, "readOnly")),
                J_VALUE("allOf", json_array_of(arena, part)));
}

const struct error *merge_schemas(struct arena *arena, const cJSON *earlier, const cJSON *later,
                                  cJSON **out)
{
    return merge_keywords(arena, sealed_from(arena, earlier, later),
                          sealed_from(arena, later, earlier), out);
}

const struct error *merge_inherited(struct arena *arena, const cJSON *inherited, const cJSON *own,
                                    cJSON **out)
{
    return merge_keywords(arena, sealed_from(arena, inherited, own), own, out);
}
