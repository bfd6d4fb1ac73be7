#include "services/gateway/upstream/content_blocks.h"

#include "common/json/number.h"

/* Of members that are strings. */
struct shape {
    const char *type;
    const char *required[3];
    const char *optional[4];
};

static const struct shape block_shapes[] = {
    {"text", {"text"}, {0}},
    {"image", {"data", "mimeType"}, {0}},
    {"audio", {"data", "mimeType"}, {0}},
    {"resource", {0}, {0}},
    {"resource_link", {"uri", "name"}, {"title", "description", "mimeType"}},
};
static const struct shape text_contents = {NULL, {"uri", "text"}, {"mimeType"}};
static const struct shape blob_contents = {NULL, {"uri", "blob"}, {"mimeType"}};

/* Only text may hold \u0000. */
static const cJSON *string_in(const cJSON *object, const char *key)
{
    const cJSON *value = json_get(object, key);

    return json_text(value) || (text_equal(key, "text") && json_kind(value) == JSON_STRING) ? value
                                                                                            : NULL;
}

static cJSON *fit(struct arena *arena, const cJSON *given, const struct shape *shape)
{
    cJSON *kept = JSON(arena, J_TEXT("type", shape->type));

    for (const char *const *key = shape->required; *key; key++) {
        if (!string_in(given, *key))
            return NULL;
        json_add(arena, kept, J_VALUE(*key, string_in(given, *key)));
    }
    for (const char *const *key = shape->optional; *key; key++)
        json_add(arena, kept, J_VALUE(*key, string_in(given, *key)));
    return kept;
}

static bool is_priority(const cJSON *value)
{
    const char *number = json_number_text(value);

    return number && number_compare(number, "0") >= 0 && number_compare(number, "1") <= 0;
}

static const cJSON *vet_annotations(struct arena *arena, const cJSON *given)
{
    const cJSON *priority = json_get(given, "priority");
    const cJSON *roles = json_get(given, "audience");
    cJSON *audience = json_new_array(arena);
    const cJSON *kept;

    for (const char *const *role = LIST("user", "assistant"); *role; role++)
        if (json_kind(roles) == JSON_ARRAY && json_has_text(roles, *role))
            json_add(arena, audience, J_TEXT(NULL, *role));
    kept = JSON(arena, J_VALUE("audience", json_count(audience) ? audience : NULL),
                J_VALUE("priority", is_priority(priority) ? priority : NULL),
                J_VALUE("lastModified", string_in(given, "lastModified")));
    return json_count(kept) ? kept : NULL;
}

cJSON *blocks_vet_contents(struct arena *arena, const cJSON *contents)
{
    return fit(arena, contents, string_in(contents, "text") ? &text_contents : &blob_contents);
}

cJSON *blocks_vet(struct arena *arena, const cJSON *block)
{
    const char *type = json_get_text(block, "type");
    const cJSON *contents;
    cJSON *kept = NULL;
    int64_t size;

    for (size_t i = 0; i < COUNT_OF(block_shapes); i++)
        if (text_equal(type, block_shapes[i].type))
            kept = fit(arena, block, &block_shapes[i]);
    if (!kept)
        return NULL;
    if (text_equal(type, "resource")) {
        contents = blocks_vet_contents(arena, json_get(block, "resource"));
        if (!contents)
            return NULL;
        json_add(arena, kept, J_VALUE("resource", contents));
    }
    if (text_equal(type, "resource_link") && json_int(json_get(block, "size"), &size))
        json_add(arena, kept, J_INT("size", size));
    json_add(arena, kept,
             J_VALUE("annotations", vet_annotations(arena, json_get(block, "annotations"))));
    return kept;
}

cJSON *blocks_text(struct arena *arena, const char *text)
{
    return JSON(arena, J_TEXT("type", "text"), J_TEXT("text", text));
}
