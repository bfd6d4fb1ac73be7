/* Fixed and hidden members of an input whose keys spread: a whole body, or an exploded object. They
 * leave its schema here, and the binding's "taken" keeps a model from giving them anyway. */
#include "cli/openapi/draft.h"
#include "cli/openapi/reading.h"
#include "cli/openapi/shape.h"
#include "common/config/bound_name.h"

/* What applies to the value itself, or to each of a list of such values. */
#define SCHEMAS_BESIDE LIST("if", "then", "else", "not", "items")
#define SCHEMA_LISTS_BESIDE LIST("allOf", "anyOf", "oneOf", "prefixItems", "dependentSchemas")

static bool is_like(const char *key, const char *name)
{
    return key && bound_name_match(key, name) != NAME_DIFFERS;
}

/* `unseen` holds the definitions that have not been searched yet. */
static bool mentions(struct arena *arena, const cJSON *schema, const char *name, cJSON *unseen)
{
    const char *reference = json_get_text(schema, "$ref");
    const cJSON *definition = reference ? converter_definition(unseen, reference) : NULL;
    const cJSON *keyword;
    const cJSON *item;

    if (definition) {
        json_set(arena, unseen, J_VALUE(definition->string, NULL));
        if (mentions(arena, definition, name, unseen))
            return true;
    }
    cJSON_ArrayForEach(keyword, schema) {
        if (list_contains(SCHEMAS_BESIDE, keyword->string) &&
            mentions(arena, keyword, name, unseen))
            return true;
        cJSON_ArrayForEach(item, keyword)
            if ((text_equal(keyword->string, "properties") && is_like(item->string, name)) ||
                (text_equal(keyword->string, "required") && is_like(json_text(item), name)) ||
                (list_contains(SCHEMA_LISTS_BESIDE, keyword->string) &&
                 mentions(arena, item, name, unseen)))
                return true;
    }
    return false;
}

static cJSON *without(struct arena *arena, const cJSON *list, const char *text)
{
    cJSON *rest = json_new_array(arena);
    const cJSON *item;

    cJSON_ArrayForEach(item, list)
        if (!text || !text_equal(json_text(item), text))
            json_add(arena, rest, J_VALUE(NULL, item));
    return rest;
}

static const struct error *fill(struct draft *draft, struct input *input, const cJSON *member,
                                const cJSON *value)
{
    struct arena *arena = draft->arena;
    cJSON *fills = without(arena, json_get(input->binding, "fills"), NULL);
    const char *problem = NULL;

    TRY(draft_check_value(draft, member, value, &problem));
    if (problem)
        return UNSUPPORTED(arena, "the value of %s in %s %s", member->string, input->argument,
                           problem);
    json_add(
        arena, fills,
        J_VALUE(NULL, JSON(arena, J_LIST("at", LIST(member->string)), J_VALUE("value", value))));
    json_set(arena, input->binding, J_VALUE("fills", fills));
    /* As with a bind, leaving out the object must not leave out the value. */
    json_set(arena, input->binding, J_BOOL("always", true));
    return NULL;
}

static const struct error *decide_member(struct draft *draft, struct input *input,
                                         const cJSON *member, const cJSON *setting)
{
    struct arena *arena = draft->arena;
    const cJSON *required = json_get(input->schema, "required");
    const cJSON *value = json_get(setting, "value");

    add_once(arena, draft->arguments_set, setting->string);
    if (value && bound_name_match(member->string, setting->string) != NAME_IS)
        return UNSUPPORTED(arena, "%s in %s could override the fixed %s", member->string,
                           input->argument, setting->string);
    if (!value && json_has_text(required, member->string)) {
        value = json_get(member, "default");
        if (!value)
            return UNSUPPORTED(arena, "%s in %s is required and has no default, so give it a value",
                               member->string, input->argument);
    }
    json_set(arena, input->schema,
             J_VALUE("required", unless_empty(without(arena, required, member->string))));
    return value ? fill(draft, input, member, value) : NULL;
}

const struct error *draft_decide_members(struct draft *draft, struct input *input,
                                         const cJSON *setting)
{
    struct arena *arena = draft->arena;
    const cJSON *properties = json_get(input->schema, "properties");
    cJSON *kept = json_new_object(arena);
    const cJSON *definitions;
    const cJSON *member;

    cJSON_ArrayForEach(member, properties) {
        if (is_like(member->string, setting->string))
            TRY(decide_member(draft, input, member, setting));
        else
            json_add(arena, kept, J_VALUE(member->string, member));
    }
    if (json_count(kept) < json_count(properties))
        json_set(arena, input->schema, J_VALUE("properties", kept));
    if (json_get(input->binding, "always") && json_get(input->schema, "required"))
        input->is_required = true;
    TRY(converter_definitions(draft->converter, input->schema, &definitions));
    if (mentions(arena, input->schema, setting->string, json_with_members_of(arena, definitions)))
        return UNSUPPORTED(
            arena,
            "%s cannot be fixed or hidden in %s, which has it in a list, in alternatives or without a schema",
            setting->string, input->argument);
    return NULL;
}
