/* The keywords that look at one value, and hold no schema. */
#include <string.h>

#include "common/base/utf8.h"
#include "common/json/number.h"
#include "common/json/schema_run.h"

#define WORK_PER_COMPARISON 3
#define WORK_PER_NUMBER 10
#define WORK_PER_DECODED_BYTE 16

static const char *number_of(struct schema_run *run, const cJSON *value)
{
    run_spend(run, WORK_PER_NUMBER + strlen(json_number_text(value)));
    return json_number_text(value);
}

/* A string that holds \u0000 is decoded each time, which takes memory too. */
static struct str bytes_of(struct schema_run *run, const cJSON *value)
{
    size_t length = strlen(value->valuestring);

    if (!run_spend(run, json_text(value) ? length : WORK_PER_DECODED_BYTE * length))
        return str_of("");
    return json_bytes(run->arena, value);
}

/* Any value */

static bool has_type(struct schema_run *run, const struct schema_place *at, const char *type)
{
    static const char *const names[] = {
        [JSON_NULL] = "null",     [JSON_BOOLEAN] = "boolean", [JSON_NUMBER] = "number",
        [JSON_STRING] = "string", [JSON_ARRAY] = "array",     [JSON_OBJECT] = "object",
    };
    enum json_kind kind = json_kind(at->value);

    return text_equal(type, names[kind]) || (kind == JSON_NUMBER && text_equal(type, "integer") &&
                                             number_is_whole(number_of(run, at->value)));
}

KEYWORD(check_type)
{
    const cJSON *type;

    cJSON_ArrayForEach(type, rule->argument)
        if (run_spend(run, WORK_PER_COMPARISON) && has_type(run, at, json_text(type)))
            return true;
    return has_type(run, at, json_text(rule->argument)) ||
           run_refuse_quoting(run, rule, at, "must be of type ");
}

static bool equal(struct schema_run *run, const cJSON *known, const cJSON *other);

/* It nests no deeper than the shallower of the two, and parsing has bounded that. */
static bool children_equal(struct schema_run *run, const cJSON *known, const cJSON *other)
{
    const cJSON *beside = other->child;
    const cJSON *item;

    cJSON_ArrayForEach(item, known) {
        const cJSON *match = beside;

        if (beside && cJSON_IsObject(known))
            match = run_member(run, &(struct schema_place){.value = other}, item->string).value;
        if (!match || !equal(run, item, match))
            return false;
        beside = beside->next;
    }
    return !beside;
}

static bool equal(struct schema_run *run, const cJSON *known, const cJSON *other)
{
    enum json_kind kind = json_kind(known);

    if (!run_spend(run, WORK_PER_COMPARISON) || kind != json_kind(other))
        return false;
    if (kind == JSON_NUMBER)
        return number_compare(number_of(run, known), number_of(run, other)) == 0;
    if (json_text(known) && json_text(other))
        return run_texts_equal(run, json_text(known), json_text(other));
    if (kind == JSON_STRING) {
        struct str a = bytes_of(run, known);
        struct str b = bytes_of(run, other);

        return a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
    }
    if (kind == JSON_ARRAY || kind == JSON_OBJECT)
        return children_equal(run, known, other);
    return cJSON_IsTrue(known) == cJSON_IsTrue(other);
}

KEYWORD(check_const)
{
    return equal(run, rule->argument, at->value) || run_refuse_quoting(run, rule, at, "must be ");
}

KEYWORD(check_enum)
{
    for (const cJSON *choice = rule->argument->child; choice && run->budget >= 0;
         choice = choice->next)
        if (equal(run, choice, at->value))
            return true;
    return run_refuse_quoting(run, rule, at, "must be one of ");
}

/* Numbers */

static int compare_to_bound(struct schema_run *run, const struct schema_rule *rule,
                            const struct schema_place *at)
{
    return number_compare(number_of(run, at->value), number_of(run, rule->argument));
}

KEYWORD(check_minimum)
{
    return compare_to_bound(run, rule, at) >= 0 ||
           run_refuse_quoting(run, rule, at, "must be at least ");
}

KEYWORD(check_maximum)
{
    return compare_to_bound(run, rule, at) <= 0 ||
           run_refuse_quoting(run, rule, at, "must be at most ");
}

KEYWORD(check_above)
{
    return compare_to_bound(run, rule, at) > 0 ||
           run_refuse_quoting(run, rule, at, "must be more than ");
}

KEYWORD(check_below)
{
    return compare_to_bound(run, rule, at) < 0 ||
           run_refuse_quoting(run, rule, at, "must be less than ");
}

KEYWORD(check_multiple)
{
    return number_is_multiple(number_of(run, at->value), number_of(run, rule->argument)) ||
           run_refuse_quoting(run, rule, at, "must be a multiple of ");
}

/* Sizes of strings, arrays and objects */

KEYWORD(check_size)
{
    enum json_kind kind = json_kind(at->value);
    bool is_minimum = text_starts_with(rule->keyword->name, "min");
    int64_t limit = rule->count;
    int64_t size = (int64_t)(kind == JSON_STRING ? utf8_length(bytes_of(run, at->value))
                                                 : json_count(at->value));

    run_spend(run, (size_t)size);
    if (is_minimum ? size >= limit : size <= limit)
        return true;
    return run_refuse(run, rule->owner, at, "must have at %s %s %s%s, but has %lld",
                      is_minimum ? "least" : "most", json_number_text(rule->argument),
                      kind == JSON_STRING ? "character" : "item", limit == 1 ? "" : "s",
                      (long long)size);
}

KEYWORD(check_pattern)
{
    return regex_search(rule->pattern, run->arena, bytes_of(run, at->value), &run->budget) ||
           run_refuse_quoting(run, rule, at, "must match the pattern ");
}

const struct schema_keyword schema_value_keywords[] = {
    {"type", SHAPE_TYPES, JSON_ABSENT, check_type},
    {"const", SHAPE_ANYTHING, JSON_ABSENT, check_const},
    {"enum", SHAPE_ARRAY, JSON_ABSENT, check_enum},
    {"minimum", SHAPE_NUMBER, JSON_NUMBER, check_minimum},
    {"maximum", SHAPE_NUMBER, JSON_NUMBER, check_maximum},
    {"exclusiveMinimum", SHAPE_NUMBER, JSON_NUMBER, check_above},
    {"exclusiveMaximum", SHAPE_NUMBER, JSON_NUMBER, check_below},
    {"multipleOf", SHAPE_NUMBER, JSON_NUMBER, check_multiple},

    {"minLength", SHAPE_COUNT, JSON_STRING, check_size},
    {"maxLength", SHAPE_COUNT, JSON_STRING, check_size},
    {"pattern", SHAPE_PATTERN, JSON_STRING, check_pattern},
    {"minItems", SHAPE_COUNT, JSON_ARRAY, check_size},
    {"maxItems", SHAPE_COUNT, JSON_ARRAY, check_size},
    {"minProperties", SHAPE_COUNT, JSON_OBJECT, check_size},
    {"maxProperties", SHAPE_COUNT, JSON_OBJECT, check_size},
    {0},
};
