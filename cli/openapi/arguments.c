/* The inputs that are left for the model become one flat object of arguments. */
#include "cli/openapi/draft.h"
#include "cli/openapi/key.h"
#include "cli/openapi/names.h"
#include "cli/openapi/reading.h"
#include "common/config/bound_name.h"

#define PAGE_ARGUMENT "page_token"

/* `fallback` is for when the name is taken. */
static const char *claim(struct arena *arena, cJSON *taken, const char *wanted,
                         const char *fallback)
{
    const char *name = name_for_argument(arena, wanted);

    if (json_has_text(taken, name))
        name = name_for_argument(arena, fallback);
    for (int n = 2; json_has_text(taken, name) && !arena_failed(arena); n++)
        name = name_for_argument(arena, text_format(arena, "%s_%d", fallback, n));
    json_add(arena, taken, J_TEXT(NULL, name));
    return name;
}

static bool keeps_own_name(struct arena *arena, const cJSON *taken, const struct input *input)
{
    return input->name && text_equal(name_for_argument(arena, input->name), input->name) &&
           !json_has_text(taken, input->name);
}

/* By place, so that the order of the file decides nothing. */
static void name_inputs(struct draft *draft, cJSON *taken, bool only_own_names)
{
    struct arena *arena = draft->arena;

    for (const char *const *place = LIST("path", "query", "body", "header", "cookie"); *place;
         place++) {
        for (struct input *input = draft->inputs; input; input = input->next) {
            const char *name = input->name ? name_for_argument(arena, input->name) : "body";

            if (input->argument || input->role == INPUT_BOUND ||
                !text_equal(input->place, *place) ||
                (only_own_names && !keeps_own_name(arena, taken, input)))
                continue;
            input->argument =
                claim(arena, taken, name,
                      input->name ? text_format(arena, "%s_%s", *place, name) : "request_body");
        }
    }
}

/* Names are given before any input is fixed or hidden, so that doing so renames no other. */
const struct error *draft_name_arguments(struct draft *draft)
{
    cJSON *taken = json_new_array(draft->arena);

    name_inputs(draft, taken, true);
    name_inputs(draft, taken, false);
    if (draft->key.schema)
        draft->key.name = claim(draft->arena, taken, KEY_ARGUMENT, KEY_ARGUMENT "_header");
    if (draft->page_token.schema)
        draft->page_token.name = claim(draft->arena, taken, PAGE_ARGUMENT, "link_" PAGE_ARGUMENT);
    return NULL;
}

static bool declares_member_like(const cJSON *schema, const char *name)
{
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *property;

    cJSON_ArrayForEach(property, properties)
        if (bound_name_match(property->string, name) != NAME_DIFFERS)
            return true;
    return false;
}

/* What the keys of a value that spreads may not spell. Other places count where the operator has
 * decided the input, since many frameworks read the path, the query and the body as one. */
static const cJSON *taken_names(const struct draft *draft, const struct input *spreading)
{
    cJSON *taken = json_new_array(draft->arena);
    const cJSON *name;

    for (const struct input *other = draft->inputs; other; other = other->next) {
        bool is_decided = other->role == INPUT_FIXED || other->role == INPUT_UNSENT;
        bool is_beside = text_equal(other->place, spreading->place);

        if (other == spreading || !other->name || other->role == INPUT_BOUND)
            continue;
        if (declares_member_like(spreading->schema, other->name) ? is_decided && is_beside
                                                                 : is_decided || is_beside)
            add_once(draft->arena, taken, other->name);
    }
    cJSON_ArrayForEach(name, draft->decided)
        if (!declares_member_like(spreading->schema, json_text(name)))
            add_once(draft->arena, taken, json_text(name));
    return taken;
}

static void add_to_binding(struct draft *draft, const struct input *input)
{
    struct arena *arena = draft->arena;
    bool is_argument = input->role == INPUT_ARGUMENT;
    cJSON *entry = JSON(arena, J_TEXT("argument", is_argument ? input->argument : NULL),
                        J_TEXT("name", input->name), J_TEXT("in", input->place));
    const cJSON *member;

    cJSON_ArrayForEach(member, input->binding)
        json_add(arena, entry, J_VALUE(member->string, member));
    if (input_must_send(input))
        json_add(arena, entry, J_BOOL("required", true));
    if (is_argument && input->spreads)
        json_add(arena, entry, J_VALUE("taken", taken_names(draft, input)));
    json_add(arena, draft->parameters, J_VALUE(NULL, entry));
}

/* A required value that has a default is optional for the model, and the gateway fills it in. An
 * optional one is never filled in: in a PATCH, that would overwrite what is stored. */
static const struct error *require(struct draft *draft, const struct input *input, cJSON *required)
{
    const cJSON *fallback = json_get(input->schema, "default");
    const char *problem = NULL;

    if (fallback)
        TRY(draft_check_value(draft, input->schema, fallback, &problem));
    if (fallback && !problem)
        json_add(draft->arena, draft->defaults, J_VALUE(input->argument, fallback));
    else
        json_add(draft->arena, required, J_TEXT(NULL, input->argument));
    return NULL;
}

static const struct error *withhold_barred(struct draft *draft)
{
    for (struct input *input = draft->inputs; input; input = input->next) {
        if (input->role != INPUT_ARGUMENT || !input->barred)
            continue;
        if (input->is_required)
            return UNSUPPORTED(draft->arena, "it needs the %s %s, which %s; bind it or fix it",
                               input->place, input->name, input->barred);
        input->role = INPUT_UNSENT;
    }
    return NULL;
}

const struct error *draft_list_arguments(struct draft *draft)
{
    struct arena *arena = draft->arena;
    cJSON *properties = json_new_object(arena);
    cJSON *required = json_new_array(arena);
    const cJSON *definitions;
    cJSON *schema;

    TRY(withhold_barred(draft));
    for (const struct input *input = draft->inputs; input; input = input->next) {
        if (input->role != INPUT_UNSENT)
            add_to_binding(draft, input);
        if (input->role != INPUT_ARGUMENT)
            continue;
        json_add(arena, properties, J_VALUE(input->argument, input->schema));
        if (input->is_required)
            TRY(require(draft, input, required));
    }
    json_add(arena, properties, J_VALUE(draft->key.name, draft->key.schema));
    json_add(arena, properties, J_VALUE(draft->page_token.name, draft->page_token.schema));
    schema =
        JSON(arena, J_TEXT("type", "object"), J_VALUE("properties", properties),
             J_VALUE("required", unless_empty(required)), J_BOOL("additionalProperties", false));
    TRY(converter_definitions(draft->converter, schema, &definitions));
    json_add(arena, schema, J_VALUE("$defs", unless_empty(definitions)));
    draft->input_schema = schema;
    return NULL;
}
