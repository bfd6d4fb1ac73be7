/* The members of a plain object body become inputs. Any other body is one input. */
#include <string.h>

#include "cli/openapi/draft.h"
#include "cli/openapi/media.h"
#include "cli/openapi/reading.h"
#include "cli/openapi/shape.h"

#define MAX_MEMBERS 1000

static const char *const formats[] = {
    [MEDIA_FORM] = "form",
    [MEDIA_MULTIPART] = "multipart",
    [MEDIA_TEXT] = "text",
};

static bool is_closed(const cJSON *schema)
{
    return cJSON_IsFalse(json_get(schema, "additionalProperties"));
}

/* Whether separate arguments can say all that the schema does. */
static bool is_flat(const cJSON *schema)
{
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *required = json_get(schema, "required");
    const cJSON *keyword;
    const cJSON *name;

    cJSON_ArrayForEach(keyword, schema)
        if (!shape_is_annotation(keyword->string) &&
            !list_contains(LIST("type", "properties", "required", "additionalProperties"),
                           keyword->string) &&
            !(text_equal(keyword->string, "unevaluatedProperties") && cJSON_IsFalse(keyword)))
            return false;
    cJSON_ArrayForEach(name, required)
        if (!json_get(properties, json_text(name)))
            return false;
    return shape_has(schema, "object") &&
           (!json_get(schema, "additionalProperties") || is_closed(schema)) &&
           (json_count(properties) || is_closed(schema)) && json_count(properties) <= MAX_MEMBERS;
}

static const struct error *read_content_type(struct draft *draft, const char *name,
                                             const char *types, cJSON *binding)
{
    struct str rest = str_of(types);
    const char *type = str_copy(draft->arena, str_trim(str_cut(&rest, ',')));
    enum media_kind kind = media_kind(draft->arena, type);

    if ((!media_is_json(kind) && kind != MEDIA_TEXT) || strchr(type, '*'))
        return UNSUPPORTED(draft->arena, "the field %s is a file of %s", name, types);
    json_add(draft->arena, binding, J_TEXT("media_type", type));
    if (media_is_json(kind))
        json_add(draft->arena, binding, J_BOOL("json", true));
    return NULL;
}

static bool requires_header(const struct openapi *api, const cJSON *encoding)
{
    const cJSON *headers = object_at(encoding, "headers");
    const cJSON *header;
    const cJSON *entry;

    cJSON_ArrayForEach(entry, headers)
        if (openapi_follow(api, entry, &header) || json_get_bool_or(header, "required", false))
            return true;
    return false;
}

/* A field has a style or else a media type (OpenAPI 3.1.1, Encoding Object). */
static const struct error *read_encoding(struct draft *draft, const cJSON *encoding,
                                         struct input *field, cJSON *encodings)
{
    const char *types = json_get_text(encoding, "contentType");
    cJSON *binding = json_new_object(draft->arena);

    if (requires_header(draft->api, encoding))
        return UNSUPPORTED(draft->arena, "the field %s needs headers of its own", field->name);
    if (json_get(encoding, "style") || json_get(encoding, "explode") ||
        json_get(encoding, "allowReserved"))
        TRY(draft_read_style(draft, encoding, field, binding));
    else if (types)
        TRY(read_content_type(draft, field->name, types, binding));
    if (json_get(binding, "media_type") && !json_get(binding, "json") &&
        shape_has(field->schema, "object"))
        return UNSUPPORTED(draft->arena, "the field %s is an object in %s", field->name, types);
    json_add(draft->arena, encodings, J_VALUE(field->name, unless_empty(binding)));
    return NULL;
}

static struct input member_of(struct arena *arena, const cJSON *schema, const char *name)
{
    return (struct input){
        .name = name,
        .place = "body",
        .schema = json_with_members_of(arena, json_get(json_get(schema, "properties"), name)),
        .is_required = json_has_text(json_get(schema, "required"), name),
        .binding = json_new_object(arena),
    };
}

static const struct error *add_members(struct draft *draft, const cJSON *schema,
                                       const cJSON *declared, cJSON *encodings)
{
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *property;

    cJSON_ArrayForEach(property, properties) {
        struct input member = member_of(draft->arena, schema, property->string);

        TRY(read_encoding(draft, json_get(declared, member.name), &member, encodings));
        TRY(draft_add_input(draft, member));
    }
    return NULL;
}

static bool takes_only_objects(const cJSON *schema)
{
    for (const char *const *type = LIST("array", "string", "number", "integer", "boolean", "null");
         *type; type++)
        if (shape_has(schema, *type))
            return false;
    return shape_has(schema, "object");
}

static const struct error *add_whole(struct draft *draft, struct input whole, const cJSON *declared,
                                     cJSON *encodings)
{
    const char *description = json_get_text_or(draft->outline.body, "description", "");
    const cJSON *encoding;

    cJSON_ArrayForEach(encoding, declared) {
        struct input member = member_of(draft->arena, whole.schema, encoding->string);

        TRY(read_encoding(draft, encoding, &member, encodings));
    }
    if (*description)
        json_set(draft->arena, whole.schema, J_TEXT("description", description));
    /* Clients and models need a type to tell JSON from text that spells it. */
    if (!json_get(whole.schema, "type") && takes_only_objects(whole.schema))
        json_add(draft->arena, whole.schema, J_TEXT("type", "object"));
    whole.place = "body";
    whole.spreads = true;
    whole.binding = json_new_object(draft->arena);
    return draft_add_input(draft, whole);
}

/* In OpenAPI 3.1, a part whose schema says nothing is a file. */
static bool has_blank_part(const cJSON *schema)
{
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *property;

    cJSON_ArrayForEach(property, properties) {
        const cJSON *items = json_get(property, "items");
        const cJSON *keyword;
        bool is_blank = true;

        cJSON_ArrayForEach(keyword, (items ? items : property))
            is_blank = is_blank && shape_is_annotation(keyword->string);
        if (is_blank)
            return true;
    }
    return false;
}

static const struct error *check_schema(struct arena *arena, const char *type, cJSON *schema)
{
    enum media_kind kind = media_kind(arena, type);
    bool is_bytes = shape_has_bytes(schema);

    if (kind < MEDIA_ANY || (kind == MEDIA_ANY && (!is_bytes || shape_levels(schema))))
        return NULL;
    if (is_bytes || (kind == MEDIA_MULTIPART && has_blank_part(schema)))
        return UNSUPPORTED(arena, "its body is or holds a file (%s)", type);
    if (kind == MEDIA_FORM || kind == MEDIA_MULTIPART) {
        if (!shape_has(schema, "object") && json_get(schema, "type"))
            return UNSUPPORTED(arena, "its body is a form (%s), but not an object", type);
        json_set(arena, schema, J_TEXT("type", "object"));
        return NULL;
    }
    if (kind == MEDIA_OTHER || strchr(type, '*') || shape_levels(schema))
        return UNSUPPORTED(arena, "its body is %s, and not JSON, a form or plain text", type);
    if (!json_get(schema, "type"))
        json_add(arena, schema, J_TEXT("type", "string"));
    return NULL;
}

const struct error *draft_read_body(struct draft *draft)
{
    struct arena *arena = draft->arena;
    const cJSON *body = draft->outline.body;
    const cJSON *media = media_choose(arena, json_get(body, "content"));
    const cJSON *source = json_get(media, "schema");
    cJSON *encodings = json_new_object(arena);
    struct input whole = {0};
    const cJSON *declared;
    const cJSON *needs;
    enum media_kind kind;

    TRY(check_flag(arena, body, "required"));
    if (!media)
        return json_get_bool_or(body, "required", false) || json_get(body, "schema")
                   ? UNSUPPORTED(arena, "it needs a body, and names no media type under `content`")
                   : NULL;
    if (text_equal(draft->operation->method, "GET"))
        return UNSUPPORTED(arena, "its body belongs to a GET");
    kind = media_kind(arena, media->string);
    declared = kind == MEDIA_FORM || kind == MEDIA_MULTIPART ? object_at(media, "encoding") : NULL;
    TRY(convert_body_schema(draft->converter, source ? source : json_new_object(arena),
                            &whole.schema));
    TRY(check_schema(arena, media->string, whole.schema));

    /* Many files leave out `required: true` where the body's members show that they mean it. */
    needs = json_get(whole.schema, "required");
    whole.is_required = json_get_bool_or(body, "required", needs != NULL);
    /* Separate arguments cannot be required only if there is a body. */
    TRY(is_flat(whole.schema) && (whole.is_required || !needs)
            ? add_members(draft, whole.schema, declared, encodings)
            : add_whole(draft, whole, declared, encodings));
    draft->body =
        JSON(arena, J_TEXT("media_type", kind == MEDIA_ANY ? "application/json" : media->string),
             J_TEXT("format", media_is_json(kind) ? "json" : formats[kind]),
             J_BOOL("required", whole.is_required), J_VALUE("encoding", unless_empty(encodings)),
             J_VALUE("needs", kind == MEDIA_FORM || kind == MEDIA_MULTIPART ? needs : NULL));
    return NULL;
}
