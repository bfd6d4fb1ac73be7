/* Path, query, header and cookie parameters become inputs. */
#include "cli/openapi/draft.h"
#include "cli/openapi/headers.h"
#include "cli/openapi/key.h"
#include "cli/openapi/media.h"
#include "cli/openapi/reading.h"
#include "cli/openapi/shape.h"

#define QUERY_STYLES LIST("form", "spaceDelimited", "pipeDelimited", "deepObject")

/* The first style of a place is its usual one. */
static const struct {
    const char *place;
    const char *const *styles;
} places[] = {
    {"path", LIST("simple", "label", "matrix")},
    {"header", LIST("simple")},
    {"cookie", LIST("form")},
    {"query", QUERY_STYLES},
    {"body", QUERY_STYLES},
};

static const char *const *styles_of(const char *place)
{
    size_t i = 0;

    while (i + 1 < COUNT_OF(places) && !text_equal(places[i].place, place))
        i++;
    return places[i].styles;
}

/* The specification spells one level. The lists within an exploded object repeat their key, and
 * deepObject goes on with more brackets, since every server that takes such values reads them so.
 */
static bool can_spell(const struct input *input, const char *style)
{
    int levels = shape_levels(input->schema);

    if (levels <= 1 || text_equal(style, "deepObject"))
        return true;
    return input->spreads && levels == 2 && !shape_has(input->schema, "array") &&
           !shape_nests_objects(input->schema);
}

const struct error *draft_read_style(struct draft *draft, const cJSON *source, struct input *input,
                                     cJSON *binding)
{
    struct arena *arena = draft->arena;
    const char *const *styles = styles_of(input->place);
    const char *style = json_get_text_or(source, "style", styles[0]);
    bool explodes = json_get_bool_or(source, "explode", text_equal(style, "form"));

    TRY(check_flag(arena, source, "explode"));
    TRY(check_flag(arena, source, "allowReserved"));
    /* Swagger allows its delimiters in every place. */
    if (!list_contains(styles, style) && !draft->api->is_swagger)
        return UNSUPPORTED(arena, "%s has the style %s, and the %s takes only %s", input->name,
                           style, input->place, list_join(arena, styles, ", "));
    input->spreads = explodes && shape_has(input->schema, "object") &&
                     !list_contains(LIST("simple", "label", "deepObject"), style);
    if (!can_spell(input, style))
        return UNSUPPORTED(arena, "%s nests objects or lists, which the style %s cannot spell",
                           input->name, style);
    /* Or else a model could add any parameter, though the description names them all. */
    if (input->spreads && json_count(json_get(input->schema, "properties")) &&
        !json_get(input->schema, "additionalProperties"))
        json_add(arena, input->schema, J_BOOL("additionalProperties", false));
    json_add(arena, binding, J_TEXT("style", text_equal(style, styles[0]) ? NULL : style));
    json_add(arena, binding, J_BOOL("explode", explodes));
    if (json_get_bool_or(source, "allowReserved", false) &&
        list_contains(LIST("query", "body"), input->place))
        json_add(arena, binding, J_BOOL("allow_reserved", true));
    return NULL;
}

static const struct error *read_content(struct draft *draft, const cJSON *media,
                                        struct input *input)
{
    const cJSON *schema = json_get(media, "schema");

    TRY(convert_schema(draft->converter, schema ? schema : json_new_object(draft->arena),
                       &input->schema));
    if (media_is_json(media_kind(draft->arena, media->string)))
        json_add(draft->arena, input->binding, J_BOOL("json", true));
    else if (shape_levels(input->schema))
        return UNSUPPORTED(draft->arena, "the parameter %s is an object or a list in %s",
                           input->name, media->string);
    return NULL;
}

static const struct error *read_schema(struct draft *draft, const cJSON *parameter,
                                       struct input *input)
{
    const cJSON *media = media_choose(draft->arena, json_get(parameter, "content"));
    const char *description = json_get_text_or(parameter, "description", "");

    if (media) {
        TRY(read_content(draft, media, input));
    } else {
        TRY(convert_schema(draft->converter, json_get(parameter, "schema"), &input->schema));
        TRY(draft_read_style(draft, parameter, input, input->binding));
    }
    if (*description)
        json_set(draft->arena, input->schema, J_TEXT("description", description));
    if (json_get_bool_or(parameter, "deprecated", false))
        json_set(draft->arena, input->schema, J_BOOL("deprecated", true));
    return NULL;
}

static const char *why_cookies_barred(const struct openapi *api, const struct input *input)
{
    const cJSON *properties = json_get(input->schema, "properties");
    const cJSON *property;

    if (!input->spreads)
        return cookie_why_barred(api, input->name);
    cJSON_ArrayForEach(property, properties)
        if (cookie_why_barred(api, property->string))
            return cookie_why_barred(api, property->string);
    return cJSON_IsFalse(json_get(input->schema, "additionalProperties"))
               ? NULL
               : "would let a model set any cookie";
}

/* False if a UUID does not fit it, and then it is a header like any other. */
static bool take_as_key(struct draft *draft, const struct input *input)
{
    draft->key.schema = key_schema(draft->arena, input->schema);
    if (!draft->key.schema)
        add_once(draft->arena, draft->warnings,
                 "a UUID does not fit its " KEY_HEADER
                 ", so the gateway supplies no key and does not retry");
    return draft->key.schema != NULL;
}

static const struct error *add_parameter(struct draft *draft, const cJSON *parameter)
{
    const struct openapi *api = draft->api;
    struct input input = {
        .name = scalar_text(json_get(parameter, "name")),
        .place = json_get_text(parameter, "in"),
        .binding = json_new_object(draft->arena),
    };
    bool in_header = text_equal(input.place, "header");
    bool in_cookie = text_equal(input.place, "cookie");

    if (!list_contains(LIST("path", "query", "header", "cookie"), input.place))
        return UNSUPPORTED(draft->arena,
                           "the parameter %s is in \"%s\"; write path, query, header or cookie",
                           input.name, input.place);
    TRY(check_flag(draft->arena, parameter, "required"));
    input.is_required =
        text_equal(input.place, "path") || json_get_bool_or(parameter, "required", false);
    if (in_header && header_is_supplied(api, input.name))
        return NULL;
    if ((in_header && header_is_owned(api, input.name)) ||
        (in_cookie && text_equal_nocase(api->secret_header, "cookie")))
        return input.is_required
                   ? UNSUPPORTED(draft->arena, "it needs the %s %s, which a model may not set",
                                 input.place, input.name)
                   : NULL;
    TRY(read_schema(draft, parameter, &input));
    if (in_header && text_equal_nocase(input.name, KEY_HEADER) && take_as_key(draft, &input))
        return NULL;
    if (in_header)
        input.barred = header_why_barred(api, input.name);
    else if (in_cookie)
        input.barred = why_cookies_barred(api, &input);
    return draft_add_input(draft, input);
}

const struct error *draft_read_parameters(struct draft *draft)
{
    const cJSON *parameter;

    cJSON_ArrayForEach(parameter, draft->outline.parameters)
        TRY(add_parameter(draft, parameter));
    return NULL;
}
