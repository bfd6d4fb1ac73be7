#include "cli/openapi/schema.h"

#include <string.h>

#include "cli/openapi/dialect.h"
#include "cli/openapi/merge.h"
#include "cli/openapi/names.h"
#include "cli/openapi/reading.h"
#include "cli/openapi/reference.h"
#include "cli/openapi/shape.h"
#include "common/json/schema.h"

#define MAX_STEPS 100
#define MAX_PARTS 10000
#define MAX_INLINED_LEVEL 8
#define MAX_REPEATED_PARTS 16
#define MAX_REPEATED_BYTES (2 * KIB)
#define DEFINITIONS "#/$defs/"

/* A schema that a $ref has led to. */
struct target {
    struct target *next;
    const cJSON *source;
    int parts;        /* that inlining it last took */
    size_t bytes;     /* likewise */
    const char *name; /* under $defs, once something refers to it there */
    cJSON *converted;
};

struct converter {
    const struct openapi *api;
    struct arena *arena;
    cJSON *warnings;
    struct target *targets;
    int parts;
    size_t bytes; /* of the keywords that were carried over as they are */
};

/* A schema that is being converted, and those that it is within. */
struct step {
    const cJSON *source;
    const struct step *parent;
    int count;
    int level;      /* of the value that it describes: 1 for a member or an item of the top */
    bool is_merged; /* with others in an allOf, so its properties must be in sight */
};

static const struct error *convert(struct converter *c, struct step at, cJSON **out);

static struct step step_to(const struct step *from, const cJSON *source)
{
    return (struct step){source, from, from->count + 1, from->level, from->is_merged};
}

static const struct error *convert_whole(struct converter *c, struct step at, cJSON **out)
{
    at.is_merged = false;
    TRY(convert(c, at, out));
    *out = dialect_finish(c->arena, *out);
    return NULL;
}

static bool requires_undeclared(const cJSON *source)
{
    const cJSON *required = json_get(source, "required");
    const cJSON *name;

    cJSON_ArrayForEach(name, required)
        if (json_text(name) && !json_get(json_get(source, "properties"), json_text(name)))
            return true;
    return false;
}

static const struct error *convert_child(struct converter *c, const struct step *at,
                                         const char *keyword, const cJSON *child, cJSON **out)
{
    struct step next = step_to(at, child);

    /* A branch is finished with its parent, whose `required` may name what it makes readOnly. */
    if (shape_is_combiner(keyword)) {
        next.is_merged = requires_undeclared(at->source);
        return convert(c, next, out);
    }
    if (!list_contains(LIST("not", "if", "then", "else", "dependentSchemas"), keyword))
        next.level++;
    return convert_whole(c, next, out);
}

static const struct error *convert_children(struct converter *c, const struct step *at,
                                            const cJSON *keyword, bool is_list, cJSON **out)
{
    const cJSON *children = keyword;
    const cJSON *child;

    if (json_get_text(keyword, "$ref"))
        TRY(openapi_follow(c->api, keyword, &children));
    if (json_kind(children) != (is_list ? JSON_ARRAY : JSON_OBJECT))
        return UNSUPPORTED(c->arena, "\"%s\" does not hold schemas", keyword->string);
    *out = is_list ? json_new_array(c->arena) : json_new_object(c->arena);
    cJSON_ArrayForEach(child, children) {
        cJSON *converted = NULL;

        TRY(convert_child(c, at, keyword->string, child, &converted));
        json_add(c->arena, *out, J_VALUE(is_list ? NULL : child->string, converted));
    }
    return NULL;
}

static const struct error *convert_keyword(struct converter *c, const struct step *at,
                                           const cJSON *keyword, cJSON *into)
{
    /* Before 2020-12, a tuple was a list under `items`. */
    bool is_tuple = text_equal(keyword->string, "items") && cJSON_IsArray(keyword);
    const char *name = is_tuple ? "prefixItems" : keyword->string;
    enum schema_shape shape = schema_keyword_shape(name);
    cJSON *converted = NULL;

    if (!dialect_keeps(c->arena, keyword, c->warnings))
        return NULL;
    if (shape > SHAPE_SCHEMA)
        TRY(convert_children(c, at, keyword, shape == SHAPE_SCHEMA_LIST, &converted));
    else if (shape == SHAPE_SCHEMA && json_kind(keyword) != JSON_BOOLEAN)
        TRY(convert_child(c, at, name, keyword, &converted));
    json_set(c->arena, into, J_VALUE(name, converted ? converted : keyword));
    c->bytes += converted ? 0 : shape_bytes(keyword);
    return check_tool_size(c->arena, c->bytes);
}

/* NULL if the arena has failed. */
static struct target *target_for(struct converter *c, const cJSON *source)
{
    struct target *target = c->targets;

    while (target && target->source != source)
        target = target->next;
    if (target)
        return target;
    target = ARENA_NEW(c->arena, struct target);
    if (target) {
        *target = (struct target){.next = c->targets, .source = source};
        c->targets = target;
    }
    return target;
}

static struct target *target_named(const struct converter *c, const char *name)
{
    struct target *target = c->targets;

    while (target && !text_equal(target->name, name))
        target = target->next;
    return target;
}

static cJSON *reference_to(struct converter *c, struct target *target, const char *reference)
{
    const char *slash = strrchr(reference, '/');
    const char *wanted = name_for_argument(c->arena, slash ? slash + 1 : reference);
    const char *name = wanted;

    for (int n = 2; !target->name && target_named(c, name) && !arena_failed(c->arena); n++)
        name = text_format(c->arena, "%s%d", wanted, n);
    target->name = target->name ? target->name : name;
    /* The object that has it as a property must see that it is readOnly. */
    return JSON(c->arena, J_TEXT("$ref", text_format(c->arena, DEFINITIONS "%s", target->name)),
                J_VALUE("readOnly", json_get(target->source, "readOnly")));
}

static const struct error *convert_reference(struct converter *c, const struct step *at,
                                             const char *reference, cJSON **out)
{
    const struct step *within = at;
    int parts_before = c->parts;
    size_t bytes_before = c->bytes;
    struct target *target;
    const cJSON *source;

    TRY(reference_resolve(c->api, reference, &source));
    target = target_for(c, source);
    if (!target)
        return &error_no_memory;
    while (within && within->source != source)
        within = within->parent;
    if (within && within->level == at->level) {
        /* It applies to this very value already: a subtype's allOf names its parent, say. */
        *out = json_new_object(c->arena);
    } else if (within || (at->level && !at->is_merged &&
                          (target->name || target->parts > MAX_REPEATED_PARTS ||
                           target->bytes > MAX_REPEATED_BYTES || at->level > MAX_INLINED_LEVEL))) {
        *out = reference_to(c, target, reference);
    } else {
        TRY(convert(c, step_to(at, source), out));
        target->parts = c->parts - parts_before;
        target->bytes = c->bytes - bytes_before;
    }
    return NULL;
}

/* What a schema inherits, through $ref and allOf. NULL if there is nothing. */
static const struct error *convert_bases(struct converter *c, struct step *at, cJSON **out)
{
    const char *reference = json_get_text(at->source, "$ref");
    const cJSON *bases = json_get(at->source, "allOf");
    const cJSON *base;

    if (json_kind(bases) > JSON_NULL && !cJSON_IsArray(bases))
        return UNSUPPORTED(c->arena, "\"allOf\" does not hold schemas");
    if (json_kind(json_get(at->source, "$ref")) > JSON_ABSENT && !reference)
        return UNSUPPORTED(c->arena, "a $ref is not text; in YAML, put it in quotes");
    at->is_merged = at->is_merged || json_count(bases) > 1 || json_get(at->source, "properties");
    if (reference)
        TRY(convert_reference(c, at, reference, out));
    cJSON_ArrayForEach(base, bases) {
        cJSON *converted = NULL;

        TRY(convert(c, step_to(at, base), &converted));
        TRY(merge_schemas(c->arena, *out, converted, out));
    }
    return NULL;
}

static const struct error *convert(struct converter *c, struct step at, cJSON **out)
{
    cJSON *inherited = NULL;
    const cJSON *keyword;

    if (at.count > MAX_STEPS || ++c->parts > MAX_PARTS)
        return UNSUPPORTED(c->arena, "its schemas are deeper than %d steps or have over %d parts",
                           MAX_STEPS, MAX_PARTS);
    if (json_kind(at.source) != JSON_OBJECT && json_kind(at.source) != JSON_BOOLEAN)
        return UNSUPPORTED(c->arena, "a schema is missing, or is not an object");

    /* Booleans become objects, since one boolean property makes SDK 1.x refuse the whole list. */
    *out =
        JSON(c->arena, J_VALUE("not", cJSON_IsFalse(at.source) ? json_new_object(c->arena) : NULL));
    TRY(convert_bases(c, &at, &inherited));
    cJSON_ArrayForEach(keyword, at.source)
        TRY(convert_keyword(c, &at, keyword, *out));
    dialect_modernize(c->arena, at.source, *out);
    if (inherited)
        TRY(merge_inherited(c->arena, inherited, *out, out));
    return error_if_arena_failed(c->arena);
}

struct converter *converter_new(const struct openapi *api, cJSON *warnings)
{
    struct converter *c = ARENA_NEW(api->arena, struct converter);

    if (c)
        *c = (struct converter){.api = api, .arena = api->arena, .warnings = warnings};
    return c;
}

const struct error *convert_schema(struct converter *c, const cJSON *source, cJSON **out)
{
    return convert_whole(c, (struct step){.source = source}, out);
}

const struct error *convert_body_schema(struct converter *c, const cJSON *source, cJSON **out)
{
    TRY(convert(c, (struct step){.source = source}, out));
    json_set(c->arena, *out, J_VALUE("nullable", NULL));
    *out = dialect_finish(c->arena, *out);
    return NULL;
}

const cJSON *converter_definition(const cJSON *definitions, const char *reference)
{
    return json_get(definitions, reference + strlen(DEFINITIONS));
}

struct needs {
    struct arena *arena;
    cJSON *names;
};

static bool note_need(const cJSON *schema, const void *context)
{
    const struct needs *needs = context;
    const char *reference = json_get_text(schema, "$ref");

    if (reference)
        add_once(needs->arena, needs->names, reference + strlen(DEFINITIONS));
    return false;
}

const struct error *converter_definitions(struct converter *c, const cJSON *schema,
                                          const cJSON **out)
{
    const struct needs needs = {c->arena, json_new_array(c->arena)};
    cJSON *definitions = json_new_object(c->arena);
    const cJSON *name;

    shape_any(schema, note_need, &needs);
    /* The list grows as it is walked. */
    cJSON_ArrayForEach(name, needs.names) {
        struct target *target = target_named(c, json_text(name));
        cJSON *converted = target ? target->converted : NULL;

        if (!target)
            return &error_no_memory;
        if (!converted)
            TRY(convert_schema(c, target->source, &converted));
        target->converted = converted;
        json_add(c->arena, definitions, J_VALUE(target->name, converted));
        shape_any(converted, note_need, &needs);
    }
    *out = definitions;
    return NULL;
}
