/* What an operation says about its replies. Many files say little, and that rules nothing out. */
#include "cli/openapi.h"

static bool lists_all_properties(const cJSON *schema)
{
    const cJSON *others = json_get(schema, "additionalProperties");
    const cJSON *keyword;

    cJSON_ArrayForEach(keyword, schema)
        if (list_contains(LIST("allOf", "anyOf", "oneOf", "if", "patternProperties"),
                          keyword->string))
            return false;
    return json_count(json_get(schema, "properties")) && (!others || cJSON_IsFalse(others));
}

static bool schema_may_have(const struct openapi *api, const cJSON *schema, struct str path)
{
    while (path.len) {
        /* Properties beside a $ref add to those of its target. */
        if (json_get(schema, "$ref") && json_get(schema, "properties"))
            return true;
        if (openapi_follow(api, schema, &schema) || !lists_all_properties(schema))
            return true;
        schema =
            json_get(json_get(schema, "properties"), str_copy(api->arena, str_cut(&path, '.')));
        if (!schema)
            return false;
    }
    return true;
}

bool openapi_may_reply_with(const struct openapi *api, const struct operation *operation,
                            const char *field)
{
    const cJSON *responses = json_get(operation->source, "responses");
    bool is_described = false;
    const cJSON *entry;

    cJSON_ArrayForEach(entry, responses) {
        const cJSON *response;
        const cJSON *media;

        if (!text_starts_with(entry->string, "2"))
            continue;
        if (openapi_follow(api, entry, &response))
            return true;
        media = json_get(json_get(response, "content"), "application/json");
        if (schema_may_have(api, json_get(media, "schema"), str_of(field)))
            return true;
        is_described = true;
    }
    return !is_described;
}
