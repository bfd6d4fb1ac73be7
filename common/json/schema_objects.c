/* The keywords that look at an object's members. */
#include "common/base/buf.h"
#include "common/json/schema_run.h"

KEYWORD(check_properties)
{
    bool ok = true;

    for (size_t i = 0; i < rule->child_count && run_spend(run, 1); i++) {
        struct schema_place child = run_member(run, at, rule->children[i].source->string);

        ok = (!child.value || run_check_child(run, &rule->children[i], &child)) && ok;
        if (!ok && !run_wants_problems(run))
            break;
    }
    return ok;
}

static bool name_matches(struct schema_run *run, const struct schema *schema, const cJSON *value)
{
    return regex_search(schema->name_pattern, run->arena, str_of(value->string), &run->budget);
}

KEYWORD(check_pattern_properties)
{
    bool ok = true;

    EACH_CHILD(run, at)
        for (size_t i = 0; i < rule->child_count && run->budget >= 0; i++)
            if (name_matches(run, &rule->children[i], child.value))
                ok = run_check_child(run, &rule->children[i], &child) && ok;
    return ok;
}

/* Either rule may be NULL. */
static bool is_additional(struct schema_run *run, const struct schema_rule *properties,
                          const struct schema_rule *patterns, const cJSON *value)
{
    for (size_t i = 0; properties && i < properties->child_count; i++)
        if (run_texts_equal(run, properties->children[i].source->string, value->string))
            return false;
    for (size_t i = 0; patterns && i < patterns->child_count && run->budget >= 0; i++)
        if (name_matches(run, &patterns->children[i], value))
            return false;
    return true;
}

static bool refuse_unknown(struct schema_run *run, const struct schema_rule *rule,
                           const struct schema_place *at)
{
    const cJSON *known = json_get(rule->owner->source, "properties");
    struct buf names = buf_new(run->arena);
    const cJSON *property;

    if (!run_wants_problems(run))
        return false;
    cJSON_ArrayForEach(property, known)
        buf_format(&names, "%s%s", names.len ? ", " : "", property->string);
    if (!names.len)
        return run_refuse(run, rule->children, at, "is not known; remove it");
    return run_refuse(run, rule->children, at, "is not known; the names allowed here are: %s",
                      run_shorten(run, buf_text(&names)));
}

KEYWORD(check_additional)
{
    const struct schema_rule *properties = rule_sibling(rule, "properties");
    const struct schema_rule *patterns = rule_sibling(rule, "patternProperties");
    bool ok = true;

    EACH_CHILD(run, at) {
        if (!is_additional(run, properties, patterns, child.value))
            continue;
        if (cJSON_IsFalse(rule->argument))
            ok = refuse_unknown(run, rule, &child);
        else
            ok = run_check_child(run, rule->children, &child) && ok;
    }
    return ok;
}

KEYWORD(check_property_names)
{
    bool ok = true;

    EACH_CHILD(run, at) {
        char *key = child.value->string;
        cJSON name = {.type = cJSON_String, .valuestring = key, .string = key};
        size_t reported = run->report ? run->report->count : 0;

        ok = run_check(run, rule->children, &(struct schema_place){.value = &name, .parent = at}) &&
             ok;
        /* `name` is about to go, so its problems point at the member. */
        for (; run->report && reported < run->report->count; reported++)
            run->report->problems[reported].value = child.value;
    }
    return ok;
}

static bool has(struct schema_run *run, const struct schema_place *at, const char *name)
{
    return run_spend(run, 1) && run_member(run, at, name).value;
}

static bool has_all(struct schema_run *run, const struct schema_rule *rule,
                    const struct schema_place *at, const cJSON *names)
{
    const cJSON *name;
    bool ok = true;

    cJSON_ArrayForEach(name, names)
        if (!has(run, at, json_text(name)))
            ok = run_refuse(run, rule->owner, at, "must have \"%s\"", json_text(name));
    return ok;
}

KEYWORD(check_required)
{
    return has_all(run, rule, at, rule->argument);
}

KEYWORD(check_dependent_required)
{
    const cJSON *names;
    bool ok = true;

    cJSON_ArrayForEach(names, rule->argument)
        if (has(run, at, names->string))
            ok = has_all(run, rule, at, names) && ok;
    return ok;
}

KEYWORD(check_dependent_schemas)
{
    bool ok = true;

    for (size_t i = 0; i < rule->child_count; i++)
        if (has(run, at, rule->children[i].source->string))
            ok = run_check(run, &rule->children[i], at) && ok;
    return ok;
}

const struct schema_keyword schema_object_keywords[] = {
    {"properties", SHAPE_SCHEMA_BY_NAME, JSON_OBJECT, check_properties},
    {"patternProperties", SHAPE_SCHEMA_BY_PATTERN, JSON_OBJECT, check_pattern_properties},
    {"additionalProperties", SHAPE_SCHEMA, JSON_OBJECT, check_additional},
    {"propertyNames", SHAPE_SCHEMA, JSON_OBJECT, check_property_names},
    {"required", SHAPE_NAMES, JSON_OBJECT, check_required},
    {"dependentRequired", SHAPE_NAMES_BY_NAME, JSON_OBJECT, check_dependent_required},
    {"dependentSchemas", SHAPE_SCHEMA_BY_NAME, JSON_OBJECT, check_dependent_schemas},
    {0},
};
