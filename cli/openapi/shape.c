#include "cli/openapi/shape.h"

#include "cli/openapi/reading.h"
#include "common/json/schema.h"

#define PUNCTUATION_BYTES 4

bool shape_is_annotation(const char *keyword)
{
    return schema_keyword_shape(keyword) == SHAPE_ANYTHING && !text_equal(keyword, "const");
}

bool shape_is_combiner(const char *keyword)
{
    return list_contains(LIST("allOf", "anyOf", "oneOf"), keyword);
}

/* The schemas that a keyword holds: for (s = first_schema(k); s; s = next_schema(k, s)). */
static const cJSON *first_schema(const cJSON *keyword)
{
    enum schema_shape shape = schema_keyword_shape(keyword->string);

    if (shape < SHAPE_SCHEMA)
        return NULL;
    return shape == SHAPE_SCHEMA ? keyword : keyword->child;
}

static const cJSON *next_schema(const cJSON *keyword, const cJSON *schema)
{
    return schema == keyword ? NULL : schema->next;
}

bool shape_any(const cJSON *schema, bool (*test)(const cJSON *schema, const void *context),
               const void *context)
{
    const cJSON *keyword;

    if (test(schema, context))
        return true;
    cJSON_ArrayForEach(keyword, schema)
        for (const cJSON *part = first_schema(keyword); part; part = next_schema(keyword, part))
            if (shape_any(part, test, context))
                return true;
    return false;
}

static bool declares(const cJSON *schema, const void *type)
{
    if (json_get(schema, "type"))
        return has_type(schema, type);
    if (text_equal(type, "object"))
        return json_get(schema, "properties") || json_get(schema, "additionalProperties");
    return text_equal(type, "array") && json_get(schema, "items");
}

bool shape_has(const cJSON *schema, const char *type)
{
    const cJSON *keyword;
    const cJSON *branch;

    cJSON_ArrayForEach(keyword, schema) {
        if (!shape_is_combiner(keyword->string))
            continue;
        cJSON_ArrayForEach(branch, keyword)
            if (shape_has(branch, type))
                return true;
    }
    return declares(schema, type);
}

static bool holds_parts(const cJSON *keyword)
{
    return list_contains(
        LIST("properties", "patternProperties", "additionalProperties", "items", "prefixItems"),
        keyword->string);
}

int shape_levels(const cJSON *schema)
{
    int levels = declares(schema, "object") || declares(schema, "array");
    const cJSON *keyword;

    cJSON_ArrayForEach(keyword, schema) {
        if (!holds_parts(keyword) && !shape_is_combiner(keyword->string))
            continue;
        for (const cJSON *part = first_schema(keyword); part; part = next_schema(keyword, part)) {
            int below = shape_levels(part) + holds_parts(keyword);

            levels = below > levels ? below : levels;
        }
    }
    return json_get(schema, "$ref") && levels < 2 ? 2 : levels;
}

static bool has_object_part(const cJSON *schema, const void *unused)
{
    const cJSON *keyword;

    (void)unused;
    cJSON_ArrayForEach(keyword, schema)
        for (const cJSON *part = first_schema(keyword); part; part = next_schema(keyword, part))
            if (holds_parts(keyword) && (shape_has(part, "object") || json_get(part, "$ref")))
                return true;
    return false;
}

bool shape_nests_objects(const cJSON *schema)
{
    return shape_any(schema, has_object_part, NULL);
}

static bool is_bytes(const cJSON *schema, const void *unused)
{
    const char *media_type = json_get_text_or(schema, "contentMediaType", "text/plain");

    (void)unused;
    return text_equal(json_get_text(schema, "format"), "binary") ||
           (!json_get(schema, "contentEncoding") && !text_starts_with(media_type, "text/") &&
            !text_ends_with(media_type, "json"));
}

bool shape_has_bytes(const cJSON *schema)
{
    return shape_any(schema, is_bytes, NULL);
}

size_t shape_bytes(const cJSON *value)
{
    size_t bytes = str_of(value->string).len + str_of(value->valuestring).len + PUNCTUATION_BYTES;
    const cJSON *child;

    cJSON_ArrayForEach(child, value)
        bytes += shape_bytes(child);
    return bytes;
}
