/* Bound names within the value of an input. */
#include "cli/openapi/binds.h"
#include "cli/openapi/merge.h"
#include "cli/openapi/reading.h"
#include "cli/openapi/shape.h"

#define MAX_FILLS 100
#define MAX_FILL_DEPTH 16

static bool declares_bound_name(const cJSON *schema, const void *api)
{
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *required = json_get(schema, "required");
    const cJSON *item;

    cJSON_ArrayForEach(item, properties)
        if (bind_for(api, item->string, NULL))
            return true;
    cJSON_ArrayForEach(item, required)
        if (bind_for(api, json_text(item), NULL))
            return true;
    return false;
}

/* The search for bound names within one input's value. */
struct search {
    struct draft *draft;
    const struct input *input;
    cJSON *fills;
};

static const struct error *remove_bound(const struct search *s, const cJSON *at, cJSON **schema);

static const struct error *out_of_reach(const struct search *s)
{
    return UNSUPPORTED(s->draft->arena,
                       "%s holds a bound name that cannot be filled: in a recursive schema, a map "
                       "or only some of its alternatives",
                       s->input->name ? s->input->name : "its body");
}

static const struct error *holds_bound(const struct search *s, const cJSON *schema,
                                       const cJSON **definitions, bool *out)
{
    const cJSON *definition;

    TRY(converter_definitions(s->draft->converter, schema, definitions));
    *out = shape_any(schema, declares_bound_name, s->draft->api);
    cJSON_ArrayForEach(definition, *definitions)
        *out = *out || shape_any(definition, declares_bound_name, s->draft->api);
    return NULL;
}

/* A NULL key steps into each item of an array. */
static const cJSON *step_into(struct arena *arena, const cJSON *at, const char *key)
{
    cJSON *longer = json_new_array(arena);
    const cJSON *step;

    cJSON_ArrayForEach(step, at)
        json_add(arena, longer, J_VALUE(NULL, step));
    json_add(arena, longer, key ? J_TEXT(NULL, key) : J_VALUE(NULL, json_new_null(arena)));
    return longer;
}

static const struct error *add_fill(const struct search *s, const cJSON *at, const char *name,
                                    const cJSON *schema)
{
    struct arena *arena = s->draft->arena;
    cJSON *fill = JSON(arena, J_VALUE("at", step_into(arena, at, name)));

    if (json_count(s->fills) == MAX_FILLS)
        return out_of_reach(s);
    TRY(bind_describe(s->draft, bind_for(s->draft->api, name, s->input->place), name, schema,
                      fill));
    json_add(arena, s->fills, J_VALUE(NULL, fill));
    return NULL;
}

static const struct error *remove_from_members(const struct search *s, const cJSON *at,
                                               cJSON *schema)
{
    struct arena *arena = s->draft->arena;
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *required = json_get(schema, "required");
    cJSON *still_required = json_new_array(arena);
    cJSON *kept = json_new_object(arena);
    const cJSON *item;

    cJSON_ArrayForEach(item, properties) {
        cJSON *member = json_with_members_of(arena, item);

        if (bind_for(s->draft->api, item->string, NULL)) {
            TRY(add_fill(s, at, item->string, item));
            continue;
        }
        TRY(remove_bound(s, step_into(arena, at, item->string), &member));
        json_add(arena, kept, J_VALUE(item->string, member));
    }
    cJSON_ArrayForEach(item, required) {
        if (!bind_for(s->draft->api, json_text(item), NULL))
            json_add(arena, still_required, J_VALUE(NULL, item));
        else if (!json_get(properties, json_text(item)))
            TRY(add_fill(s, at, json_text(item), NULL));
    }
    json_set(arena, schema, J_VALUE("properties", properties ? kept : NULL));
    json_set(arena, schema, J_VALUE("required", unless_empty(still_required)));
    return NULL;
}

/* The gateway does not know which branch a value took, so all that have parts must agree. */
static const struct error *remove_from_branches(const struct search *s, const cJSON *at,
                                                const char *keyword, cJSON *schema)
{
    struct arena *arena = s->draft->arena;
    const cJSON *branches = json_get(schema, keyword);
    cJSON *changed = json_new_array(arena);
    const cJSON *agreed = NULL;
    const cJSON *item;

    cJSON_ArrayForEach(item, branches) {
        struct search own = {s->draft, s->input, json_new_array(arena)};
        cJSON *branch = json_with_members_of(arena, item);

        TRY(remove_bound(&own, at, &branch));
        json_add(arena, changed, J_VALUE(NULL, branch));
        if (!shape_levels(item) && !json_count(own.fills))
            continue;
        if (agreed && !text_equal(json_print(arena, agreed), json_print(arena, own.fills)))
            return out_of_reach(s);
        agreed = own.fills;
    }
    cJSON_ArrayForEach(item, agreed)
        json_add(arena, s->fills, J_VALUE(NULL, item));
    json_set(arena, schema, J_VALUE(keyword, branches ? changed : NULL));
    return NULL;
}

static const struct error *remove_bound(const struct search *s, const cJSON *at, cJSON **schema)
{
    struct arena *arena = s->draft->arena;
    const char *reference = json_get_text(*schema, "$ref");
    const cJSON *definitions;
    bool is_there;

    TRY(holds_bound(s, *schema, &definitions, &is_there));
    if (!is_there)
        return NULL;
    if (json_count(at) > MAX_FILL_DEPTH)
        return out_of_reach(s);
    if (reference) {
        json_set(arena, *schema, J_VALUE("$ref", NULL));
        TRY(merge_schemas(arena, converter_definition(definitions, reference), *schema, schema));
    }
    TRY(remove_from_members(s, at, *schema));
    if (object_at(*schema, "items")) {
        cJSON *items = json_with_members_of(arena, json_get(*schema, "items"));

        TRY(remove_bound(s, step_into(arena, at, NULL), &items));
        json_set(arena, *schema, J_VALUE("items", items));
    }
    TRY(remove_from_branches(s, at, "anyOf", *schema));
    TRY(remove_from_branches(s, at, "oneOf", *schema));
    TRY(holds_bound(s, *schema, &definitions, &is_there));
    return is_there ? out_of_reach(s) : NULL;
}

const struct error *bind_members(struct draft *draft, struct input *input, cJSON *fills)
{
    return remove_bound(&(struct search){draft, input, fills}, NULL, &input->schema);
}
