#include "common/json/schema.h"
#include "cli/openapi.h"

/* These keep a tool, with the lock around it, within the JSON depth that the gateway reads. */
#define MAX_DEPTH 24
#define MAX_SCHEMAS 5000

struct inliner {
    const struct openapi *api;
    struct arena *arena;
    int schemas;
};

/* The schemas being inlined, innermost first. */
struct ancestry {
    const cJSON *source;
    const struct ancestry *parent;
    int depth;
};

static const struct error *inline_schema(struct inliner *in, const cJSON *source,
                                         const struct ancestry *parent, cJSON **out);

static const struct error *inline_children(struct inliner *in, const cJSON *children,
                                           const struct ancestry *parent, cJSON **out)
{
    const cJSON *child;

    if (!cJSON_IsArray(children) && !cJSON_IsObject(children))
        return error_say(in->arena, &error_unsupported, "\"%s\" does not hold schemas",
                         children->string);
    *out = cJSON_IsArray(children) ? json_new_array(in->arena) : json_new_object(in->arena);
    cJSON_ArrayForEach(child, children) {
        cJSON *inlined = NULL;

        TRY(inline_schema(in, child, parent, &inlined));
        json_add(in->arena, *out,
                 J_VALUE(cJSON_IsObject(children) ? child->string : NULL, inlined));
    }
    return NULL;
}

static const struct error *copy_keyword(struct inliner *in, const cJSON *keyword,
                                        const struct ancestry *at, cJSON *into)
{
    const char *name = keyword->string;
    enum schema_shape shape = schema_keyword_shape(name);
    cJSON *inlined = NULL;

    if (list_contains(LIST("unevaluatedProperties", "unevaluatedItems", "$dynamicRef"), name))
        return error_say(in->arena, &error_unsupported, "a schema uses %s", name);
    /* Whatever else is unknown, such as `example` or `x-...`, constrains nothing. */
    if (shape == SHAPE_UNKNOWN ||
        list_contains(LIST("$ref", "$defs", "$schema", "$comment"), name) ||
        (json_kind(keyword) == JSON_NULL && !text_equal(name, "const")))
        return NULL;
    if (shape > SHAPE_SCHEMA)
        TRY(inline_children(in, keyword, at, &inlined));
    else if (shape == SHAPE_SCHEMA && json_kind(keyword) != JSON_BOOLEAN)
        TRY(inline_schema(in, keyword, at, &inlined));
    json_set(in->arena, into, J_VALUE(name, inlined ? inlined : keyword));
    return NULL;
}

/* OpenAPI 3.0 writes `exclusiveMinimum: true` beside `minimum`. */
static void modernize_bound(struct arena *arena, cJSON *schema, const char *bound,
                            const char *exclusive)
{
    const cJSON *flag = json_get(schema, exclusive);
    const cJSON *limit = cJSON_IsTrue(flag) ? json_get(schema, bound) : NULL;

    if (json_kind(flag) != JSON_BOOLEAN)
        return;
    json_set(arena, schema, J_VALUE(exclusive, limit));
    if (limit)
        json_set(arena, schema, J_VALUE(bound, NULL));
}

/* In OpenAPI, a required property that is readOnly is required only in replies. */
static void unrequire_read_only(struct arena *arena, cJSON *schema)
{
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *required = json_get(schema, "required");
    cJSON *kept = json_new_array(arena);
    const cJSON *name;

    if (json_kind(required) != JSON_ARRAY)
        return;
    cJSON_ArrayForEach(name, required)
        if (!json_text(name) ||
            !json_get_bool_or(json_get(properties, json_text(name)), "readOnly", false))
            json_add(arena, kept, J_VALUE(NULL, name));
    if (json_count(kept) < json_count(required))
        json_set(arena, schema, J_VALUE("required", kept));
}

static void modernize(struct arena *arena, const cJSON *source, cJSON *schema)
{
    const char *type = json_get_text(schema, "type");

    modernize_bound(arena, schema, "minimum", "exclusiveMinimum");
    modernize_bound(arena, schema, "maximum", "exclusiveMaximum");
    unrequire_read_only(arena, schema);
    /* VS Code refuses an array without items. */
    if ((text_equal(type, "array") || json_has_text(json_get(schema, "type"), "array")) &&
        !json_get(schema, "items"))
        json_add(arena, schema, J_VALUE("items", json_new_object(arena)));
    if (type && json_get_bool_or(source, "nullable", false))
        json_set(arena, schema, J_LIST("type", LIST(type, "null")));
}

/* Words beside a $ref replace the target's. Constraints beside it apply as well as the target's. */
static const struct error *inline_reference(struct inliner *in, const struct ancestry *at,
                                            cJSON *siblings, cJSON **out)
{
    const char *reference = json_get_text(at->source, "$ref");
    const cJSON *target = json_pointer(in->arena, in->api->root, reference);
    const cJSON *sibling;

    if (!target)
        return error_say(in->arena, &error_unsupported, "the $ref %s leads to nothing in this file",
                         reference);
    TRY(inline_schema(in, target, at, out));
    cJSON_ArrayForEach(sibling, siblings) {
        if (schema_keyword_shape(sibling->string) != SHAPE_ANYTHING ||
            text_equal(sibling->string, "const")) {
            cJSON *both = json_array_of(in->arena, *out);

            json_add(in->arena, both, J_VALUE(NULL, siblings));
            *out = JSON(in->arena, J_VALUE("allOf", both));
            return NULL;
        }
    }
    cJSON_ArrayForEach(sibling, siblings)
        json_set(in->arena, *out, J_VALUE(sibling->string, sibling));
    return NULL;
}

static const struct error *inline_schema(struct inliner *in, const cJSON *source,
                                         const struct ancestry *parent, cJSON **out)
{
    const struct ancestry at = {source, parent, parent ? parent->depth + 1 : 0};
    const cJSON *keyword;

    for (; parent; parent = parent->parent)
        if (parent->source == source)
            return error_say(in->arena, &error_unsupported, "a schema refers to itself");
    if (at.depth > MAX_DEPTH || ++in->schemas > MAX_SCHEMAS)
        return error_say(in->arena, &error_unsupported,
                         "a schema is deeper than %d levels or has more than %d parts", MAX_DEPTH,
                         MAX_SCHEMAS);
    if (json_kind(source) != JSON_OBJECT && json_kind(source) != JSON_BOOLEAN)
        return error_say(in->arena, &error_unsupported, "a schema is missing, or is not an object");

    /* Booleans become objects, since one boolean property makes SDK 1.x refuse the whole list. */
    *out =
        JSON(in->arena, J_VALUE("not", cJSON_IsFalse(source) ? json_new_object(in->arena) : NULL));
    cJSON_ArrayForEach(keyword, source)
        TRY(copy_keyword(in, keyword, &at, *out));
    modernize(in->arena, source, *out);
    return json_get_text(source, "$ref") ? inline_reference(in, &at, *out, out) : NULL;
}

const struct error *openapi_schema(const struct openapi *api, const cJSON *source, cJSON **out)
{
    struct inliner inliner = {.api = api, .arena = api->arena};

    TRY(inline_schema(&inliner, source, NULL, out));
    return error_if_arena_failed(api->arena);
}
