#include <string.h>

#include "common/json/number.h"
#include "common/json/schema_tree.h"

#define MAX_SCHEMAS 20000
#define MAX_DEPTH 100
#define MAX_URI_BYTES 1000
#define MAX_PATTERNS_MIB 16

struct compiler {
    struct arena *arena;
    struct schema *newest;
    size_t schemas;
    size_t depth;
    size_t pattern_bytes;
};

/* These check nothing. */
static const struct schema_keyword passive_keywords[] = {
    {"$id", SHAPE_IDENTIFIER, JSON_ABSENT, NULL},
    {"$anchor", SHAPE_IDENTIFIER, JSON_ABSENT, NULL},
    {"$defs", SHAPE_SCHEMA_BY_NAME, JSON_ABSENT, NULL},
    {"$schema", SHAPE_ANYTHING, JSON_ABSENT, NULL},
    {"$comment", SHAPE_ANYTHING, JSON_ABSENT, NULL},
    {"title", SHAPE_ANYTHING, JSON_ABSENT, NULL},
    {"description", SHAPE_ANYTHING, JSON_ABSENT, NULL},
    {"default", SHAPE_ANYTHING, JSON_ABSENT, NULL},
    {"examples", SHAPE_ANYTHING, JSON_ABSENT, NULL},
    {"format", SHAPE_ANYTHING, JSON_ABSENT, NULL},
    {"deprecated", SHAPE_ANYTHING, JSON_ABSENT, NULL},
    {"readOnly", SHAPE_ANYTHING, JSON_ABSENT, NULL},
    {"writeOnly", SHAPE_ANYTHING, JSON_ABSENT, NULL},
    {"contentEncoding", SHAPE_ANYTHING, JSON_ABSENT, NULL},
    {"contentMediaType", SHAPE_ANYTHING, JSON_ABSENT, NULL},
    {"contentSchema", SHAPE_SCHEMA, JSON_ABSENT, NULL},
    {0},
};

static const struct error *compile(struct compiler *c, const cJSON *source, const char *base,
                                   struct schema *schema);

static const struct schema_keyword *find_keyword(const char *name)
{
    static const struct schema_keyword *const tables[] = {
        schema_value_keywords, schema_object_keywords, passive_keywords,
        schema_array_keywords, schema_logic_keywords,
    };

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct schema_keyword *keyword = tables[i]; keyword->name; keyword++)
            if (text_equal(keyword->name, name))
                return keyword;
    return NULL;
}

enum schema_shape schema_keyword_shape(const char *keyword)
{
    const struct schema_keyword *found = find_keyword(keyword);

    return found && found->shape != SHAPE_IDENTIFIER ? found->shape : SHAPE_UNKNOWN;
}

static bool is_type_name(const cJSON *value)
{
    return list_contains(LIST("null", "boolean", "number", "integer", "string", "array", "object"),
                         json_text(value));
}

static bool is_name(const cJSON *value)
{
    return json_text(value) != NULL;
}

static bool holds_only(const cJSON *container, enum json_kind kind, bool (*test)(const cJSON *))
{
    const cJSON *item;

    cJSON_ArrayForEach(item, container)
        if (!test(item))
            return false;
    return json_kind(container) == kind;
}

static bool is_names(const cJSON *value)
{
    return holds_only(value, JSON_ARRAY, is_name);
}

static bool has_shape(const cJSON *argument, enum schema_shape shape)
{
    int64_t count;

    switch (shape) {
    case SHAPE_BOOLEAN:
        return json_kind(argument) == JSON_BOOLEAN;
    case SHAPE_NUMBER:
        return json_kind(argument) == JSON_NUMBER;
    case SHAPE_COUNT:
        return json_int(argument, &count) && count >= 0;
    case SHAPE_TYPES:
        return is_type_name(argument) || holds_only(argument, JSON_ARRAY, is_type_name);
    case SHAPE_PATTERN:
    case SHAPE_REFERENCE:
    case SHAPE_IDENTIFIER:
        return is_name(argument);
    case SHAPE_ARRAY:
    case SHAPE_SCHEMA_LIST:
        return json_kind(argument) == JSON_ARRAY;
    case SHAPE_NAMES:
        return is_names(argument);
    case SHAPE_NAMES_BY_NAME:
        return holds_only(argument, JSON_OBJECT, is_names);
    case SHAPE_SCHEMA_BY_NAME:
    case SHAPE_SCHEMA_BY_PATTERN:
        return json_kind(argument) == JSON_OBJECT;
    default:
        return true;
    }
}

static const struct error *compile_pattern(struct compiler *c, const char *pattern,
                                           const struct regex **out)
{
    *out = regex_compile(c->arena, pattern);
    if (!*out)
        return error_say(c->arena, &error_setup,
                         "the pattern %.200s is not a regular expression, or is too large",
                         pattern);
    c->pattern_bytes += regex_size(*out);
    if (c->pattern_bytes > MAX_PATTERNS_MIB * MIB)
        return error_say(c->arena, &error_setup, "the schema's patterns need more than %d MiB",
                         MAX_PATTERNS_MIB);
    return NULL;
}

static const struct error *compile_children(struct compiler *c, struct schema_rule *rule)
{
    enum schema_shape shape = rule->keyword->shape;
    const cJSON *source = shape == SHAPE_SCHEMA ? rule->argument : rule->argument->child;
    size_t count = shape == SHAPE_SCHEMA ? 1 : json_count(rule->argument);
    struct schema *children = ARENA_ARRAY(c->arena, struct schema, count);

    if (!children)
        return &error_no_memory;
    for (size_t i = 0; i < count && source; i++, source = source->next) {
        TRY(compile(c, source, rule->owner->base, &children[i]));
        if (shape == SHAPE_SCHEMA_BY_PATTERN)
            TRY(compile_pattern(c, source->string, &children[i].name_pattern));
    }
    rule->children = children;
    rule->child_count = count;
    return NULL;
}

static bool is_usable_divisor(const char *number)
{
    return number_compare(number, "0") > 0 && number_is_multiple("0", number);
}

static const struct error *compile_rule(struct compiler *c, struct schema *schema,
                                        const cJSON *argument)
{
    const char *name = argument->string;
    struct schema_rule *rule = &schema->rules[schema->rule_count++];

    *rule =
        (struct schema_rule){.keyword = find_keyword(name), .owner = schema, .argument = argument};
    if (!rule->keyword)
        return error_say(c->arena, &error_setup, "the schema keyword \"%s\" is not supported",
                         name);
    if (!has_shape(argument, rule->keyword->shape))
        return error_say(c->arena, &error_setup,
                         "the schema keyword \"%s\" has a value of the wrong kind", name);
    if (text_equal(name, "multipleOf") && !is_usable_divisor(json_number_text(argument)))
        return error_say(c->arena, &error_setup,
                         "multipleOf must be above 0, with at most 18 significant digits");
    if (rule->keyword->shape == SHAPE_COUNT)
        rule->count = json_get_int_or(schema->source, name, 0);
    if (rule->keyword->shape == SHAPE_PATTERN)
        return compile_pattern(c, json_text(argument), &rule->pattern);
    return rule->keyword->shape >= SHAPE_SCHEMA ? compile_children(c, rule) : NULL;
}

static bool runs_last(const cJSON *argument)
{
    return text_starts_with(argument->string, "unevaluated");
}

static const struct error *compile_rules(struct compiler *c, struct schema *schema)
{
    const cJSON *argument;

    schema->rules = ARENA_ARRAY(c->arena, struct schema_rule, json_count(schema->source));
    if (!schema->rules)
        return &error_no_memory;
    cJSON_ArrayForEach(argument, schema->source) {
        if (runs_last(argument))
            schema->has_unevaluated = true;
        else
            TRY(compile_rule(c, schema, argument));
    }
    cJSON_ArrayForEach(argument, schema->source)
        if (runs_last(argument))
            TRY(compile_rule(c, schema, argument));
    return NULL;
}

static const struct error *check_limits(const struct compiler *c, const struct schema *schema)
{
    if (c->schemas > MAX_SCHEMAS)
        return error_say(c->arena, &error_setup, "the schema has more than %d parts", MAX_SCHEMAS);
    if (c->depth > MAX_DEPTH)
        return error_say(c->arena, &error_setup, "the schema has more than %d levels", MAX_DEPTH);
    if (strlen(schema->base) + strlen(json_get_text_or(schema->source, "$ref", "")) +
            strlen(json_get_text_or(schema->source, "$anchor", "")) >
        MAX_URI_BYTES)
        return error_say(c->arena, &error_setup, "a URI in the schema has more than %d bytes",
                         MAX_URI_BYTES);
    return NULL;
}

static const struct error *compile(struct compiler *c, const cJSON *source, const char *base,
                                   struct schema *schema)
{
    const char *id = json_get_text(source, "$id");

    if (json_kind(source) != JSON_OBJECT && json_kind(source) != JSON_BOOLEAN)
        return error_say(c->arena, &error_setup, "a schema must be an object or a boolean");
    schema->source = source;
    schema->base = id ? schema_resolve_uri(c->arena, base, id) : base;
    schema->compiled_before = c->newest;
    c->newest = schema;
    c->schemas++;
    c->depth++;
    TRY(check_limits(c, schema));
    TRY(compile_rules(c, schema));
    c->depth--;
    return NULL;
}

const struct error *schema_compile(struct arena *arena, const cJSON *root,
                                   const struct schema **out)
{
    struct compiler compiler = {.arena = arena};
    struct schema *top = ARENA_NEW(arena, struct schema);

    if (!top)
        return &error_no_memory;
    TRY(compile(&compiler, root, "", top));
    TRY(schema_link(arena, compiler.newest));
    *out = top;
    return NULL;
}
