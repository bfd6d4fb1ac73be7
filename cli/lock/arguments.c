/* Compares two input schemas, keyword by keyword. */
#include <string.h>

#include "cli/lock/changes.h"
#include "common/base/utf8.h"
#include "common/json/number.h"
#include "common/json/schema.h"

#define MAX_PAIRS 20000
#define MAX_DEPTH 200
#define MAX_QUOTED_BYTES 120

struct walk {
    struct arena *arena;
    struct details *details;
    const cJSON *old_root;
    const cJSON *new_root;
    cJSON *followed; /* the pairs of schemas that a $ref has led to, so that recursion ends */
    size_t pairs;
    size_t depth;
};

/* The same place in both. An absent schema takes anything. */
struct pair {
    const cJSON *old;
    const cJSON *new;
    const char *path; /* "filter.tags[]", or "" at the top */
};

static void compare(struct walk *w, struct pair p);

static const char *subject_of(const struct walk *w, const char *path)
{
    return *path ? text_format(w->arena, "argument %s", path) : "the input";
}

static const char *member_path(const struct walk *w, const char *path, const char *name)
{
    return text_format(w->arena, "%s%s%s", path, *path ? "." : "", str_of(name).data);
}

static const char *quote(const struct walk *w, const cJSON *value)
{
    const char *text = value ? json_print(w->arena, value) : "none";
    struct str shown = utf8_prefix(str_of(text), MAX_QUOTED_BYTES);

    return text_format(w->arena, "%.*s%s", (int)shown.len, shown.data,
                       text[shown.len] ? "..." : "");
}

static struct pair under(struct pair p, const char *keyword)
{
    return (struct pair){json_get(p.old, keyword), json_get(p.new, keyword), p.path};
}

/* From here to compare_keyword, a pair is of one keyword's values. */
static void say_went(struct walk *w, enum effect effect, const char *keyword, struct pair p)
{
    details_add(w->details, effect, "%s: %s went from %s to %s", subject_of(w, p.path), keyword,
                quote(w, p.old), quote(w, p.new));
}

static bool allows_type(const cJSON *types, const char *type)
{
    return !types || text_equal(json_text(types), type) || json_has_text(types, type) ||
           (text_equal(type, "integer") && allows_type(types, "number"));
}

static enum effect effect_of_type(struct pair p)
{
    for (const char *const *type =
             LIST("null", "boolean", "integer", "number", "string", "array", "object");
         *type; type++)
        if (allows_type(p.old, *type) && !allows_type(p.new, *type))
            return BREAKING;
    return HARMLESS;
}

static enum effect effect_of_bound(const char *keyword, struct pair p)
{
    bool is_lower = text_starts_with(keyword, "min") || text_equal(keyword, "exclusiveMinimum");
    bool is_size = schema_keyword_shape(keyword) == SHAPE_COUNT;
    const char *was = !p.old && is_lower && is_size ? "0" : json_number_text(p.old);
    const char *is = json_number_text(p.new);

    if (!was || !is)
        return is ? BREAKING : HARMLESS;
    return (is_lower ? number_compare(is, was) : number_compare(was, is)) > 0 ? BREAKING : HARMLESS;
}

/* Each item in a spelling that equal values share, as the keys of an object. */
static const cJSON *spellings_of(struct arena *arena, const cJSON *items)
{
    cJSON *spellings = json_new_object(arena);
    const cJSON *item;

    cJSON_ArrayForEach(item, items)
        json_add(arena, spellings, J_VALUE(json_print_comparable(arena, item), item));
    return spellings;
}

static const cJSON *missing_from(struct arena *arena, const cJSON *items, const cJSON *others)
{
    const cJSON *wanted = spellings_of(arena, items);
    const cJSON *present = spellings_of(arena, others);
    cJSON *missing = json_new_array(arena);
    const cJSON *item;

    cJSON_ArrayForEach(item, wanted)
        if (!json_get(present, item->string))
            json_add(arena, missing, J_VALUE(NULL, item));
    return missing;
}

static void compare_choices(struct walk *w, struct pair p)
{
    const cJSON *lost = missing_from(w->arena, p.old, p.new);
    const cJSON *gained = missing_from(w->arena, p.new, p.old);

    if (json_count(lost))
        details_add(w->details, BREAKING, "%s no longer takes %s", subject_of(w, p.path),
                    quote(w, lost));
    if (json_count(gained))
        details_add(w->details, HARMLESS, "%s now also takes %s", subject_of(w, p.path),
                    quote(w, gained));
}

/* This one takes the schemas, to say nothing more of an argument that was removed. */
static void compare_required(struct walk *w, struct pair schemas)
{
    struct pair names = under(schemas, "required");
    struct pair properties = under(schemas, "properties");
    const cJSON *item;

    cJSON_ArrayForEach(item, names.new)
        if (!json_has_text(names.old, json_text(item)))
            details_add(w->details, BREAKING, "argument %s is now required",
                        member_path(w, names.path, json_text(item)));
    cJSON_ArrayForEach(item, names.old) {
        const char *name = str_of(json_text(item)).data;
        bool was_removed = json_get(properties.old, name) && !json_get(properties.new, name);

        if (!was_removed && !json_has_text(names.new, name))
            details_add(w->details, HARMLESS, "argument %s is no longer required",
                        member_path(w, names.path, name));
    }
}

static void compare_properties(struct walk *w, struct pair p)
{
    const cJSON *property;

    cJSON_ArrayForEach(property, p.old) {
        const char *path = member_path(w, p.path, property->string);
        const cJSON *successor = json_get(p.new, str_of(property->string).data);

        if (successor)
            compare(w, (struct pair){property, successor, path});
        else
            details_add(w->details, BREAKING, "argument %s was removed", path);
    }
    cJSON_ArrayForEach(property, p.new)
        if (!json_get(p.old, property->string))
            details_add(w->details, HARMLESS, "argument %s was added",
                        member_path(w, p.path, property->string));
}

/* Branches that are written alike go together, wherever they stand, and the rest go in order. */
static void compare_branches(struct walk *w, const char *keyword, struct pair p)
{
    const cJSON *kept = spellings_of(w->arena, p.new);
    const cJSON *others = missing_from(w->arena, p.new, p.old);
    const cJSON *other = others ? others->child : NULL;
    bool needs_all = text_equal(keyword, "allOf");
    const cJSON *branch;

    cJSON_ArrayForEach(branch, p.old) {
        const cJSON *successor = json_get(kept, json_print_comparable(w->arena, branch));

        if (!successor && other) {
            successor = other;
            other = other->next;
        }
        if (successor)
            compare(w, (struct pair){branch, successor, p.path});
        else
            details_add(w->details, needs_all ? HARMLESS : BREAKING, "%s: %s lost %s",
                        subject_of(w, p.path), keyword, quote(w, branch));
    }
    for (; other; other = other->next)
        details_add(w->details, needs_all ? BREAKING : HARMLESS, "%s: %s gained %s",
                    subject_of(w, p.path), keyword, quote(w, other));
}

static enum effect effect_of(const char *keyword, struct pair p)
{
    enum schema_shape shape = schema_keyword_shape(keyword);

    if (text_equal(keyword, "type"))
        return effect_of_type(p);
    /* Taking one of these away changes what its siblings apply to. */
    if (list_contains(LIST("prefixItems", "patternProperties", "minContains"), keyword))
        return BREAKING;
    if (text_equal(keyword, "multipleOf") && json_number_text(p.old) && json_number_text(p.new))
        return number_is_multiple(json_number_text(p.old), json_number_text(p.new)) ? HARMLESS
                                                                                    : BREAKING;
    if ((shape == SHAPE_NUMBER || shape == SHAPE_COUNT) && !text_equal(keyword, "multipleOf"))
        return effect_of_bound(keyword, p);
    if (shape == SHAPE_ANYTHING && !text_equal(keyword, "const"))
        return HARMLESS;
    return !p.new || (shape == SHAPE_BOOLEAN && cJSON_IsFalse(p.new)) ? HARMLESS : BREAKING;
}

/* For a keyword whose schemas are not walked. */
static bool may_reach_changed_definitions(const struct walk *w, const char *keyword, struct pair p)
{
    return schema_keyword_shape(keyword) >= SHAPE_SCHEMA &&
           strstr(json_print(w->arena, p.new), "\"$ref\"") &&
           !lock_same(w->arena, json_get(w->old_root, "$defs"), json_get(w->new_root, "$defs"));
}

static void compare_whole(struct walk *w, const char *keyword, struct pair p)
{
    if (lock_same(w->arena, p.old, p.new)) {
        if (may_reach_changed_definitions(w, keyword, p))
            details_add(w->details, BREAKING, "%s: what %s refers to may have changed",
                        subject_of(w, p.path), keyword);
    } else if (list_contains(LIST("description", "title"), keyword)) {
        details_add(w->details, HARMLESS, "%s: its %s changed", subject_of(w, p.path), keyword);
    } else {
        say_went(w, effect_of(keyword, p), keyword, p);
    }
}

static void compare_keyword(struct walk *w, const char *keyword, struct pair schemas)
{
    struct pair p = under(schemas, keyword);
    bool in_both = p.old && p.new;

    if (text_equal(keyword, "properties"))
        compare_properties(w, p);
    else if (text_equal(keyword, "required"))
        compare_required(w, schemas);
    else if (text_equal(keyword, "items"))
        compare(w, (struct pair){p.old, p.new, text_format(w->arena, "%s[]", p.path)});
    else if (text_equal(keyword, "additionalProperties"))
        compare(w, (struct pair){p.old, p.new, member_path(w, p.path, "*")});
    else if (in_both && text_equal(keyword, "enum"))
        compare_choices(w, p);
    else if (in_both && list_contains(LIST("anyOf", "oneOf", "allOf"), keyword))
        compare_branches(w, keyword, p);
    else if (!text_equal(keyword, "$defs"))
        compare_whole(w, keyword, p);
}

/* The schema's own keywords, and the others of what its $ref leads to. */
static const cJSON *expanded(struct arena *arena, const cJSON *root, const cJSON *schema)
{
    const cJSON *target = json_pointer(arena, root, json_get_text(schema, "$ref"));
    const cJSON *keyword;
    cJSON *merged;

    if (!cJSON_IsObject(target))
        return target ? target : schema;
    merged = json_new_object(arena);
    cJSON_ArrayForEach(keyword, schema)
        if (!text_equal(keyword->string, "$ref"))
            json_add(arena, merged, J_VALUE(keyword->string, keyword));
    cJSON_ArrayForEach(keyword, target)
        if (!json_get(merged, keyword->string))
            json_add(arena, merged, J_VALUE(keyword->string, keyword));
    return merged;
}

static void compare_referred(struct walk *w, struct pair p)
{
    const char *key =
        list_key(w->arena, LIST(json_print(w->arena, p.old), json_print(w->arena, p.new)));

    if (json_get(w->followed, key))
        return;
    json_add(w->arena, w->followed, J_BOOL(key, true));
    compare(w, (struct pair){expanded(w->arena, w->old_root, p.old),
                             expanded(w->arena, w->new_root, p.new), p.path});
}

static void compare_keywords(struct walk *w, struct pair p)
{
    const cJSON *keyword;

    cJSON_ArrayForEach(keyword, p.old)
        if (keyword->string)
            compare_keyword(w, keyword->string, p);
    cJSON_ArrayForEach(keyword, p.new)
        if (!json_get(p.old, keyword->string))
            compare_keyword(w, keyword->string, p);
}

static void compare(struct walk *w, struct pair p)
{
    w->pairs = w->depth < MAX_DEPTH ? w->pairs + 1 : MAX_PAIRS;
    if (w->pairs >= MAX_PAIRS || (cJSON_IsFalse(p.old) && cJSON_IsFalse(p.new)))
        return;
    w->depth++;
    if (cJSON_IsFalse(p.new))
        details_add(w->details, BREAKING, "%s is no longer allowed", subject_of(w, p.path));
    else if (cJSON_IsFalse(p.old))
        details_add(w->details, HARMLESS, "%s is now allowed", subject_of(w, p.path));
    else if (json_get(p.old, "$ref") || json_get(p.new, "$ref"))
        compare_referred(w, p);
    else
        compare_keywords(w, p);
    w->depth--;
}

void lock_compare_arguments(struct details *details, const cJSON *old_schema,
                            const cJSON *new_schema)
{
    struct walk w = {
        .arena = details->arena,
        .details = details,
        .old_root = old_schema,
        .new_root = new_schema,
        .followed = json_new_object(details->arena),
    };

    compare(&w, (struct pair){old_schema, new_schema, ""});
    if (w.pairs >= MAX_PAIRS)
        details_add(details, BREAKING, "its arguments are too large to compare in full");
}
