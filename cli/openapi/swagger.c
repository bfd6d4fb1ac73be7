#include "cli/openapi/swagger.h"

#include <string.h>

#include "cli/openapi/media.h"
#include "cli/openapi/reading.h"
#include "common/http/form.h"
#include "common/http/url.h"

static const struct {
    const char *format;
    const char *style; /* NULL for the usual one of the place */
    bool explodes;
} collection_formats[] = {
    {"csv", NULL, false},
    {"multi", NULL, true},
    {"ssv", "spaceDelimited", false},
    {"tsv", "tabDelimited", false},
    {"pipes", "pipeDelimited", false},
};

/* An operation's `consumes` or `produces` replaces the description's. */
static const char *const *media_types(const struct openapi *api, const struct operation *operation,
                                      const char *key)
{
    const cJSON *own = json_get(operation->source, key);
    const cJSON *types = own ? own : json_get(api->root, key);

    return json_text_list(api->arena, as_list(api->arena, types));
}

static const cJSON *content_of(struct arena *arena, const char *const *types, const cJSON *schema)
{
    const cJSON *media = JSON(arena, J_VALUE("schema", schema));
    cJSON *content = json_new_object(arena);

    for (const char *const *type = types; *type; type++)
        json_set(arena, content, J_VALUE(*type, media));
    return *types ? content : JSON(arena, J_VALUE("application/json", media));
}

/* The keywords of a parameter's schema stand among its own. */
static const cJSON *schema_of(struct arena *arena, const cJSON *parameter)
{
    cJSON *schema = json_new_object(arena);
    const cJSON *member;

    if (json_get(parameter, "schema") && !json_get(parameter, "type"))
        return json_get(parameter, "schema");
    cJSON_ArrayForEach(member, parameter)
        if (!list_contains(LIST("name", "in", "required", "allowEmptyValue", "schema"),
                           member->string))
            json_add(arena, schema, J_VALUE(member->string, member));
    return schema;
}

static const struct error *add_style(struct arena *arena, const cJSON *parameter, cJSON *into)
{
    const char *format = json_get_text_or(parameter, "collectionFormat", "csv");

    if (!text_equal(json_get_text(parameter, "type"), "array"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(collection_formats); i++) {
        if (!text_equal(format, collection_formats[i].format))
            continue;
        json_add(arena, into, J_TEXT("style", collection_formats[i].style));
        json_add(arena, into, J_BOOL("explode", collection_formats[i].explodes));
        return NULL;
    }
    return UNSUPPORTED(arena, "%s is no collectionFormat; write csv, ssv, tsv, pipes or multi",
                       format);
}

static const char *form_type(const struct openapi *api, const struct operation *operation)
{
    const char *type = FORM_MEDIA_TYPE;

    for (const char *const *taken = media_types(api, operation, "consumes"); *taken; taken++) {
        if (media_kind(api->arena, *taken) == MEDIA_FORM)
            return *taken;
        if (media_kind(api->arena, *taken) == MEDIA_MULTIPART)
            type = *taken;
    }
    return type;
}

static const struct error *form_body(const struct openapi *api, const struct operation *operation,
                                     const cJSON *fields, const cJSON **out)
{
    struct arena *arena = api->arena;
    cJSON *properties = json_new_object(arena);
    cJSON *required = json_new_array(arena);
    cJSON *encoding = json_new_object(arena);
    const cJSON *schema;
    const cJSON *media;
    const cJSON *field;

    cJSON_ArrayForEach(field, fields) {
        const char *name = scalar_text(json_get(field, "name"));
        cJSON *style = json_new_object(arena);

        TRY(check_flag(arena, field, "required"));
        TRY(add_style(arena, field, style));
        json_add(arena, encoding, J_VALUE(name, unless_empty(style)));
        json_add(arena, properties, J_VALUE(name, schema_of(arena, field)));
        if (json_get_bool_or(field, "required", false))
            json_add(arena, required, J_TEXT(NULL, name));
    }
    schema = JSON(arena, J_VALUE("properties", properties), J_VALUE("required", required));
    media = JSON(arena, J_VALUE("schema", schema), J_VALUE("encoding", encoding));
    *out = JSON(arena, J_VALUE("content", JSON(arena, J_VALUE(form_type(api, operation), media))));
    return NULL;
}

static const cJSON *plain_body(const struct openapi *api, const struct operation *operation,
                               const cJSON *parameter)
{
    const char *const *types = media_types(api, operation, "consumes");

    return JSON(api->arena, J_VALUE("description", json_get(parameter, "description")),
                J_VALUE("required", json_get(parameter, "required")),
                J_VALUE("content", content_of(api->arena, types, json_get(parameter, "schema"))));
}

static const struct error *add_parameter(struct arena *arena, const cJSON *parameter, cJSON *into)
{
    cJSON *upgraded = JSON(arena, J_VALUE("name", json_get(parameter, "name")),
                           J_VALUE("in", json_get(parameter, "in")),
                           J_VALUE("required", json_get(parameter, "required")),
                           J_VALUE("schema", schema_of(arena, parameter)));

    TRY(add_style(arena, parameter, upgraded));
    json_add(arena, into, J_VALUE(parameter->string, upgraded));
    return NULL;
}

const struct error *swagger_request(const struct openapi *api, const struct operation *operation,
                                    const cJSON *parameters, struct outline *out)
{
    cJSON *upgraded = json_new_object(api->arena);
    cJSON *fields = json_new_array(api->arena);
    const cJSON *parameter;

    *out = (struct outline){.parameters = upgraded};
    cJSON_ArrayForEach(parameter, parameters) {
        const char *place = json_get_text(parameter, "in");

        if (text_equal(place, "body"))
            out->body = plain_body(api, operation, parameter);
        else if (text_equal(place, "formData"))
            json_add(api->arena, fields, J_VALUE(NULL, parameter));
        else
            TRY(add_parameter(api->arena, parameter, upgraded));
    }
    if (!json_count(fields))
        return NULL;
    if (out->body)
        return UNSUPPORTED(api->arena, "it has both a body and formData");
    return form_body(api, operation, fields, &out->body);
}

const cJSON *swagger_response(const struct openapi *api, const struct operation *operation,
                              const cJSON *response)
{
    const cJSON *schema = json_get(response, "schema");
    /* A response without a schema has no body, but files that name a type for it mean one. */
    bool has_body = schema || json_get(operation->source, "produces");
    const char *const *types = media_types(api, operation, "produces");

    return JSON(api->arena, J_VALUE("headers", json_get(response, "headers")),
                J_VALUE("content", has_body ? content_of(api->arena, types, schema) : NULL));
}

const char *swagger_base_path(const struct openapi *api)
{
    const char *path = api->is_swagger ? json_get_text_or(api->root, "basePath", "") : "";

    path += strspn(path, "/");
    return *path ? url_without_trailing_slash(api->arena, text_format(api->arena, "/%s", path))
                 : NULL;
}
