#include "cli/openapi/dialect.h"

#include "cli/openapi/choice.h"
#include "cli/openapi/reading.h"
#include "cli/openapi/shape.h"
#include "common/json/regex.h"
#include "common/json/schema.h"

/* These constrain nothing, or are read from the source by other code. */
static const char *const unneeded[] = {
    "$anchor",      "$comment",    "$defs",    "$dynamicAnchor",   "$id",           "$ref",
    "$schema",      "$vocabulary", "allOf",    "definitions",      "discriminator", "example",
    "externalDocs", "id",          "nullable", "collectionFormat", "writeOnly",     "xml",
    NULL,
};

static bool says_something(const cJSON *keyword)
{
    const char *name = keyword->string;

    if (list_contains(LIST("title", "description", "format"), name))
        return str_trim(str_of(json_text(keyword))).len > 0;
    if (list_contains(LIST("readOnly", "deprecated", "uniqueItems"), name))
        return !cJSON_IsFalse(keyword);
    if (list_contains(LIST("examples", "required"), name))
        return cJSON_IsArray(keyword) && keyword->child;
    return json_kind(keyword) != JSON_NULL || text_equal(name, "const");
}

bool dialect_keeps(struct arena *arena, const cJSON *keyword, cJSON *warnings)
{
    const char *name = keyword->string;
    const struct schema *compiled;

    if (list_contains(unneeded, name) || text_starts_with(name, "x-") || !says_something(keyword))
        return false;
    if (schema_keyword_shape(name) == SHAPE_UNKNOWN) {
        add_once(arena, warnings,
                 text_format(arena, "the gateway does not check the schema keyword %s", name));
        return false;
    }
    if (text_equal(name, "pattern") &&
        schema_compile(arena, JSON(arena, J_VALUE(name, keyword)), &compiled)) {
        add_once(arena, warnings,
                 text_format(arena, "the gateway cannot read the pattern %s, and does not check it",
                             json_print(arena, keyword)));
        return false;
    }
    return true;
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

void dialect_modernize_bounds(struct arena *arena, cJSON *schema)
{
    modernize_bound(arena, schema, "minimum", "exclusiveMinimum");
    modernize_bound(arena, schema, "maximum", "exclusiveMaximum");
}

/* Many files say `required: true` on the property, as one does on a parameter. */
static void gather_required(struct arena *arena, const cJSON *source, cJSON *schema)
{
    const cJSON *properties = object_at(source, "properties");
    const cJSON *listed = json_get(schema, "required");
    cJSON *required = json_new_array(arena);
    const cJSON *item;

    cJSON_ArrayForEach(item, listed)
        add_once(arena, required, scalar_text(item));
    cJSON_ArrayForEach(item, properties)
        if (json_get_bool_or(item, "required", false))
            add_once(arena, required, item->string);
    json_set(arena, schema, J_VALUE("required", unless_empty(required)));
}

/* YAML reads `enum: [1, 2]` as numbers even for a string, and then no value would do. */
static void quote_numbers(struct arena *arena, cJSON *schema)
{
    const cJSON *values = json_get(schema, "enum");
    const cJSON *fallback = json_get(schema, "default");
    cJSON *quoted = json_new_array(arena);
    const cJSON *value;
    bool changed = false;

    cJSON_ArrayForEach(value, values) {
        bool is_bare = json_number_text(value) || cJSON_IsBool(value);

        json_add(arena, quoted,
                 is_bare ? J_TEXT(NULL, json_print(arena, value)) : J_VALUE(NULL, value));
        changed = changed || is_bare;
    }
    if (changed)
        json_set(arena, schema, J_VALUE("enum", quoted));
    if (json_number_text(fallback))
        json_set(arena, schema, J_TEXT("default", json_number_text(fallback)));
}

void dialect_modernize(struct arena *arena, const cJSON *source, cJSON *schema)
{
    const char *type = json_get_text(schema, "type");
    const char *pattern = json_get_text(schema, "pattern");

    /* Clients compile patterns too, and many are as strict as PCRE2. */
    if (pattern && !text_equal(pattern, regex_escape_hyphens(arena, pattern)))
        json_set(arena, schema, J_TEXT("pattern", regex_escape_hyphens(arena, pattern)));
    dialect_modernize_bounds(arena, schema);
    gather_required(arena, source, schema);
    choice_loosen(arena, source, schema);
    if (text_equal(type, "string"))
        quote_numbers(arena, schema);
    if (text_equal(type, "file")) {
        json_set(arena, schema, J_TEXT("type", "string"));
        json_set(arena, schema, J_TEXT("format", "binary"));
    }
    if (json_get_bool_or(source, "nullable", false) ||
        json_get_bool_or(source, "x-nullable", false))
        json_add(arena, schema, J_BOOL("nullable", true));
}

/* Generators give each property its own name as a title, which only costs tokens. */
static const cJSON *without_echo(struct arena *arena, const cJSON *property)
{
    const char *title = json_get_text(property, "title");
    cJSON *copy;

    if (!title ||
        !text_equal(openapi_snake_case(arena, title), openapi_snake_case(arena, property->string)))
        return property;
    copy = json_with_members_of(arena, property);
    json_set(arena, copy, J_VALUE("title", NULL));
    return copy;
}

static bool is_read_only_in(const cJSON *schema, const char *name)
{
    return json_get_bool_or(json_get(json_get(schema, "properties"), name), "readOnly", false);
}

/* A readOnly property is not for requests, and is required only in replies. */
static void trim_properties(struct arena *arena, cJSON *schema)
{
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *required = json_get(schema, "required");
    cJSON *kept = json_new_object(arena);
    cJSON *still_required = json_new_array(arena);
    const cJSON *item;

    if (!properties)
        return;
    cJSON_ArrayForEach(item, properties)
        if (!json_get_bool_or(item, "readOnly", false))
            json_add(arena, kept, J_VALUE(item->string, without_echo(arena, item)));
    cJSON_ArrayForEach(item, required)
        if (!is_read_only_in(schema, json_text(item)))
            json_add(arena, still_required, J_VALUE(NULL, item));
    json_set(arena, schema, J_VALUE("properties", kept));
    json_set(arena, schema, J_VALUE("required", unless_empty(still_required)));
}

static void extend(struct arena *arena, cJSON *schema, const char *keyword, const cJSON *addition)
{
    const cJSON *value = json_get(schema, keyword);
    const cJSON *list = as_list(arena, value);
    const char *added = json_print(arena, addition);
    cJSON *longer = json_new_array(arena);
    const cJSON *item;

    cJSON_ArrayForEach(item, list) {
        if (text_equal(json_print(arena, item), added))
            return;
        json_add(arena, longer, J_VALUE(NULL, item));
    }
    json_add(arena, longer, J_VALUE(NULL, addition));
    if (value)
        json_set(arena, schema, J_VALUE(keyword, longer));
}

static bool judges_every_type(const cJSON *schema)
{
    const cJSON *keyword;

    cJSON_ArrayForEach(keyword, schema)
        if (shape_is_combiner(keyword->string) ||
            list_contains(LIST("$ref", "const", "not", "if"), keyword->string))
            return true;
    return false;
}

static cJSON *allowing_null(struct arena *arena, cJSON *schema)
{
    cJSON *outer = json_new_object(arena);
    cJSON *inner = json_new_object(arena);
    const cJSON *only_null = JSON(arena, J_TEXT("type", "null"));
    const cJSON *keyword;
    cJSON *branches;

    if (!judges_every_type(schema)) {
        extend(arena, schema, "type", json_get(only_null, "type"));
        extend(arena, schema, "enum", json_new_null(arena));
        return schema;
    }
    cJSON_ArrayForEach(keyword, schema)
        json_add(arena, shape_is_annotation(keyword->string) ? outer : inner,
                 J_VALUE(keyword->string, keyword));
    branches = json_array_of(arena, inner);
    json_add(arena, branches, J_VALUE(NULL, only_null));
    json_add(arena, outer, J_VALUE("anyOf", branches));
    return outer;
}

static bool is_read_only_in_a_branch(const cJSON *branches, const char *name)
{
    const cJSON *keyword;
    const cJSON *branch;

    cJSON_ArrayForEach(branch, branches) {
        if (is_read_only_in(branch, name))
            return true;
        cJSON_ArrayForEach(keyword, branch)
            if (shape_is_combiner(keyword->string) && is_read_only_in_a_branch(keyword, name))
                return true;
    }
    return false;
}

static const cJSON *finish_branch(struct arena *arena, const cJSON *parent, const cJSON *branch,
                                  const cJSON *handed_down)
{
    const cJSON *own = json_get(branch, "required");
    cJSON *required = json_new_array(arena);
    cJSON *copy = json_with_members_of(arena, branch);
    const cJSON *name;

    /* A branch that says nothing else would be left to match every value. */
    cJSON_ArrayForEach(name, own)
        if (!json_get(branch, "properties") || !is_read_only_in(parent, json_text(name)))
            json_add(arena, required, J_VALUE(NULL, name));
    cJSON_ArrayForEach(name, handed_down)
        add_once(arena, required, json_text(name));
    json_set(arena, copy, J_VALUE("required", unless_empty(required)));
    return dialect_finish(arena, copy);
}

/* Where a branch makes a required property readOnly, each branch decides for itself. */
static void finish_branches(struct arena *arena, cJSON *schema, const char *keyword)
{
    const cJSON *branches = json_get(schema, keyword);
    const cJSON *required = json_get(schema, "required");
    cJSON *finished = json_new_array(arena);
    cJSON *handed_down = json_new_array(arena);
    cJSON *kept = json_new_array(arena);
    const cJSON *item;

    cJSON_ArrayForEach(item, required)
        json_add(arena,
                 !is_read_only_in(schema, json_text(item)) &&
                         is_read_only_in_a_branch(branches, json_text(item))
                     ? handed_down
                     : kept,
                 J_VALUE(NULL, item));
    cJSON_ArrayForEach(item, branches)
        json_add(arena, finished, J_VALUE(NULL, finish_branch(arena, schema, item, handed_down)));
    json_set(arena, schema, J_VALUE(keyword, finished));
    json_set(arena, schema, J_VALUE("required", unless_empty(kept)));
}

cJSON *dialect_finish(struct arena *arena, cJSON *schema)
{
    for (const char *const *keyword = LIST("allOf", "anyOf", "oneOf"); *keyword; keyword++)
        if (json_get(schema, *keyword))
            finish_branches(arena, schema, *keyword);
    trim_properties(arena, schema);
    /* VS Code refuses an array without items. */
    if (has_type(schema, "array") && !json_get(schema, "items"))
        json_add(arena, schema, J_VALUE("items", json_new_object(arena)));
    if (!json_get(schema, "nullable"))
        return schema;
    json_set(arena, schema, J_VALUE("nullable", NULL));
    return allowing_null(arena, schema);
}
