#include "common/config/rules_match.h"

#include <string.h>

#include "common/json/number.h"

const cJSON rules_unreadable = {.type = cJSON_Invalid};

struct search {
    const struct condition *condition;
    bool needs_all;
    bool is_begun;
    struct finding finding;
};

static enum truth truth_of(bool holds)
{
    return holds ? TRUTH_TRUE : TRUTH_FALSE;
}

static enum truth negation_of(enum truth truth)
{
    return truth == TRUTH_UNKNOWN ? truth : truth_of(truth == TRUTH_FALSE);
}

/* Text that holds \u0000 is not comparable, since a backend may read only its start. */
static enum truth are_equal(const cJSON *a, const cJSON *b)
{
    if (json_text(a) && json_text(b))
        return truth_of(text_equal(json_text(a), json_text(b)));
    if (json_number_text(a) && json_number_text(b))
        return truth_of(number_compare(json_number_text(a), json_number_text(b)) == 0);
    if (cJSON_IsBool(a) && cJSON_IsBool(b))
        return truth_of(cJSON_IsTrue(a) == cJSON_IsTrue(b));
    return TRUTH_UNKNOWN;
}

static enum truth is_among(const cJSON *value, const cJSON *list)
{
    enum truth best = TRUTH_FALSE;
    const cJSON *item;

    cJSON_ArrayForEach(item, list) {
        enum truth truth = are_equal(value, item);

        if (truth == TRUTH_TRUE)
            return truth;
        best = truth > best ? truth : best;
    }
    return best;
}

static enum truth is_ordered(const cJSON *less, const cJSON *greater)
{
    if (!json_number_text(less) || !json_number_text(greater))
        return TRUTH_UNKNOWN;
    return truth_of(number_compare(json_number_text(less), json_number_text(greater)) < 0);
}

/* A null argument is sent, and may clear something, so it is not simply absent. */
static enum truth exists(const struct condition *condition, const cJSON *value)
{
    if (value == &rules_unreadable ||
        (cJSON_IsNull(value) && condition->field.kind == FIELD_ARGUMENT))
        return TRUTH_UNKNOWN;
    return truth_of(json_kind(value) > JSON_NULL);
}

static enum truth compare(const struct condition *condition, const cJSON *value)
{
    const cJSON *operand = condition->value;

    switch (condition->comparison) {
    case COMPARE_EQUAL:
    case COMPARE_CONTAINS:
        return are_equal(value, operand);
    case COMPARE_AMONG:
        return is_among(value, operand);
    case COMPARE_MATCHES:
        return json_text(value) && json_text(operand)
                   ? truth_of(text_matches(json_text(value), json_text(operand)))
                   : TRUTH_UNKNOWN;
    case COMPARE_LESS:
        return is_ordered(value, operand);
    case COMPARE_GREATER:
        return is_ordered(operand, value);
    case COMPARE_EXISTS:
        return exists(condition, value);
    }
    return TRUTH_UNKNOWN;
}

static void take(struct search *search, enum truth plain, const cJSON *value)
{
    enum truth truth = search->condition->is_negated ? negation_of(plain) : plain;
    enum truth so_far = search->finding.truth;

    if (!search->is_begun || (search->needs_all ? truth < so_far : truth > so_far))
        search->finding = (struct finding){truth, value};
    search->is_begun = true;
}

/* See rules_claims.h for the digest of a long list. */
static enum truth holds(const struct condition *condition, const cJSON *list)
{
    if (cJSON_IsArray(list))
        return is_among(condition->value, list);
    if (condition->field.kind != FIELD_CLAIM)
        return TRUTH_UNKNOWN;
    if (is_among(condition->value, json_get(list, "has")) == TRUTH_TRUE)
        return TRUTH_TRUE;
    return is_among(condition->value, json_get(list, "lacks")) == TRUTH_TRUE ? TRUTH_FALSE
                                                                             : TRUTH_UNKNOWN;
}

static const cJSON *step(const cJSON *container, struct str name)
{
    const cJSON *member;
    int64_t index;

    if (!container || cJSON_IsNull(container))
        return container;
    if (cJSON_IsArray(container) && str_to_int(name, INT32_MAX, &index))
        return json_item(container, (size_t)index);
    if (!cJSON_IsObject(container))
        return &rules_unreadable;
    cJSON_ArrayForEach(member, container)
        if (str_is(name, member->string))
            return member;
    return NULL;
}

static void walk(struct search *search, const cJSON *value, struct str path, bool is_item);

static void walk_items(struct search *search, const cJSON *list, struct str path)
{
    const struct condition *condition = search->condition;
    const cJSON *item;

    if (!list || !cJSON_IsArray(list))
        walk(search, json_kind(list) > JSON_NULL ? &rules_unreadable : list, path, true);
    else if (!list->child && condition->comparison == COMPARE_CONTAINS)
        take(search, TRUTH_FALSE, list);
    else if (!list->child)
        walk(search, NULL, path, true);
    else
        cJSON_ArrayForEach(item, list)
            walk(search, item, path, true);
}

static void walk(struct search *search, const cJSON *value, struct str path, bool is_item)
{
    const struct condition *condition = search->condition;

    while (path.len) {
        struct str name = str_cut(&path, '.');

        if (str_is(name, "*")) {
            walk_items(search, value, path);
            return;
        }
        value = step(value, name);
    }
    if (condition->comparison == COMPARE_CONTAINS && (!is_item || cJSON_IsArray(value)))
        take(search, holds(condition, value), value);
    else
        take(search, compare(condition, value), value);
}

struct finding rules_match(const struct condition *condition, bool refuses, const cJSON *root,
                           struct str path)
{
    /* To contains, the values that a * leads to are one list, whatever the rule's effect. */
    struct search search = {
        .condition = condition,
        .needs_all = condition->comparison == COMPARE_CONTAINS ? condition->is_negated : !refuses,
    };

    walk(&search, root, path, false);
    return search.finding;
}

static const char *longer_name(const char *name, const char *path, const char *best)
{
    size_t length = str_of(name).len;
    bool fits = length && text_starts_with(path, name) && (!path[length] || path[length] == '.');

    return fits && length > str_of(best).len ? name : best;
}

const char *rules_argument_name(const cJSON *entry, const char *path)
{
    const cJSON *definition = json_get(entry, "definition");
    const cJSON *properties = json_get(json_get(definition, "inputSchema"), "properties");
    const cJSON *defaults = json_get(json_get(entry, "binding"), "defaults");
    const cJSON *of_prompt = json_get(definition, "arguments");
    const char *best = NULL;
    const cJSON *member;

    if (json_get(definition, "uri") || json_get(definition, "uriTemplate"))
        return longer_name("uri", path, NULL);
    cJSON_ArrayForEach(member, properties)
        best = longer_name(member->string, path, best);
    cJSON_ArrayForEach(member, defaults)
        best = longer_name(member->string, path, best);
    cJSON_ArrayForEach(member, of_prompt)
        best = longer_name(json_get_text(member, "name"), path, best);
    return best;
}
