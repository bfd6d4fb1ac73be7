#include "cli/openapi/outline.h"

#include "cli/openapi/reading.h"
#include "cli/openapi/swagger.h"

#define MAX_PARAMETERS 1000

/* An operation's parameter replaces its path's parameter of the same name and place. */
static const struct error *gather(const struct openapi *api, const cJSON *owner, cJSON *by_key)
{
    struct arena *arena = api->arena;
    const cJSON *entry;
    const cJSON *list;

    TRY(openapi_follow(api, json_get(owner, "parameters"), &list));
    if ((json_kind(list) > JSON_NULL && !cJSON_IsArray(list)) || json_count(list) > MAX_PARAMETERS)
        return UNSUPPORTED(arena, "`parameters` is not a list of at most %d", MAX_PARAMETERS);
    cJSON_ArrayForEach(entry, list) {
        const cJSON *parameter;
        const char *place;
        const char *name;

        TRY(openapi_follow(api, entry, &parameter));
        place = json_get_text(parameter, "in");
        name = scalar_text(json_get(parameter, "name"));
        if (!place || !name || !*name)
            return UNSUPPORTED(arena, "a parameter has no name or no `in`");
        if (text_equal(place, "header"))
            name = text_lower(arena, name);
        if (text_equal(place, "body"))
            name = ""; /* there is only one */
        json_set(arena, by_key, J_VALUE(list_key(arena, LIST(place, name)), parameter));
    }
    return NULL;
}

const struct error *outline_request(const struct openapi *api, const struct operation *operation,
                                    struct outline *out)
{
    cJSON *parameters = json_new_object(api->arena);

    TRY(gather(api, operation->path_item, parameters));
    TRY(gather(api, operation->source, parameters));
    if (api->is_swagger && json_get(operation->source, "requestBody"))
        return UNSUPPORTED(api->arena, "it has a requestBody, which Swagger 2.0 does not");
    if (api->is_swagger)
        return swagger_request(api, operation, parameters, out);
    out->parameters = parameters;
    TRY(openapi_follow(api, json_get(operation->source, "requestBody"), &out->body));
    if (json_kind(out->body) == JSON_NULL)
        out->body = NULL;
    return NULL;
}

const cJSON *outline_successes(const struct openapi *api, const struct operation *operation)
{
    cJSON *successes = json_new_object(api->arena);
    const cJSON *responses;
    const cJSON *entry;

    if (openapi_follow(api, json_get(operation->source, "responses"), &responses) ||
        !cJSON_IsObject(responses))
        return successes;
    cJSON_ArrayForEach(entry, responses) {
        const cJSON *response;

        if (!text_starts_with(entry->string, "2"))
            continue;
        if (openapi_follow(api, entry, &response))
            response = json_new_object(api->arena);
        else if (api->is_swagger)
            response = swagger_response(api, operation, response);
        json_add(api->arena, successes, J_VALUE(entry->string, response));
    }
    return successes;
}
