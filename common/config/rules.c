#include "common/config/rules.h"

#include <string.h>

#include "common/config/sections.h"

#define MAX_FIELD_BYTES 200
#define MAX_LISTED_VALUES 1000

static const struct {
    const char *name;
    enum comparison comparison;
    bool is_negated;
} operators[] = {
    {"equals", COMPARE_EQUAL, false},
    {"not_equals", COMPARE_EQUAL, true},
    {"in", COMPARE_AMONG, false},
    {"not_in", COMPARE_AMONG, true},
    {"contains", COMPARE_CONTAINS, false},
    {"not_contains", COMPARE_CONTAINS, true},
    {"matches", COMPARE_MATCHES, false},
    {"not_matches", COMPARE_MATCHES, true},
    {"less_than", COMPARE_LESS, false},
    {"at_least", COMPARE_LESS, true},
    {"greater_than", COMPARE_GREATER, false},
    {"at_most", COMPARE_GREATER, true},
    {"exists", COMPARE_EXISTS, false},
};

bool rule_covers_endpoint(const struct rule *rule, const struct endpoint *endpoint)
{
    return !rule->endpoints || list_contains(rule->endpoints, endpoint->name);
}

bool rule_covers_tool(const struct rule *rule, struct tool_traits tool)
{
    return !rule->tools || lock_any_selects(rule->tools, tool);
}

static void read_field(struct reader *r, const struct rule *rule, struct condition *condition)
{
    const cJSON *at = condition->written;
    const char *text = json_get_text_or(at, "field", "");
    struct field field = field_parse(text);

    condition->field = field;
    if (field.kind == FIELD_UNKNOWN)
        reader_fail(r, at,
                    "write a field: subject, idp, tenant, client, risk, claims.NAME, profile.PATH, "
                    "tenant.PATH or arguments.PATH");
    else if (strlen(text) > MAX_FIELD_BYTES)
        reader_fail(r, at, "a field may have at most %d bytes", MAX_FIELD_BYTES);
    else if (strstr(text, "..") || text_ends_with(text, "."))
        reader_fail(r, at, "the field %s has an empty part", text);
    else if (field.kind == FIELD_CLAIM && strchr(text, '*'))
        reader_fail(r, at, "a claim's name cannot hold *; to look into a list, use contains");
    else if (field.kind == FIELD_ARGUMENT && rule->question == RULES_SHOW_OR_HIDE)
        reader_fail(r, at, "a list of tools has no arguments; use the effect allow or deny");
}

static void read_operator(struct reader *r, struct condition *condition)
{
    const char *names[COUNT_OF(operators) + 1] = {0};

    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        names[i] = operators[i].name;
        if (text_equal(names[i], json_get_text(condition->written, "operator"))) {
            condition->comparison = operators[i].comparison;
            condition->is_negated = operators[i].is_negated;
            return;
        }
    }
    reader_fail(r, condition->written, "write an operator: %s", list_join(r->arena, names, ", "));
}

/* A reference that is still there stands for text. */
static enum json_kind kind_of(struct reader *r, struct rules *rules, const cJSON *value)
{
    const char *text;

    if (!config_is_reference(value))
        return json_kind(value);
    read_text(r, value, NULL);
    if (!rules->unresolved)
        rules->unresolved = config_document_text(r->document, value, &text);
    return JSON_STRING;
}

static void check_operand(struct reader *r, const struct condition *condition, const cJSON *value,
                          enum json_kind kind)
{
    enum comparison comparison = condition->comparison;
    bool is_ordering = comparison == COMPARE_LESS || comparison == COMPARE_GREATER;
    const char *field = json_get_text(condition->written, "field");
    const cJSON *at = condition->written;

    if (!condition->field.name && (is_ordering || comparison == COMPARE_CONTAINS))
        reader_fail(r, at, "%s is text, so use equals, in or matches", field);
    else if (is_ordering && kind != JSON_NUMBER)
        reader_fail(r, at, "write a value that is a number, without quotes");
    else if (comparison == COMPARE_MATCHES && kind != JSON_STRING)
        reader_fail(r, at, "write a value that is text, where * matches anything");
    else if (kind != JSON_STRING && kind != JSON_NUMBER && kind != JSON_BOOLEAN)
        reader_fail(r, at,
                    "write a value that is text, a number, true or false; a list goes with in, and "
                    "exists asks whether there is a value");
    else if (!condition->field.name && kind != JSON_STRING)
        reader_fail(r, at, "%s is always text, so put the value in quotes", field);
    else if (condition->field.kind == FIELD_RISK && comparison != COMPARE_MATCHES &&
             !list_contains(LIST("read", "write", "destructive"), json_text(value)))
        reader_fail(r, at, "a risk is read, write or destructive");
}

static void check_operands(struct reader *r, struct rules *rules, const struct condition *condition)
{
    const cJSON *list = condition->value;
    const cJSON *item;

    if (json_kind(list) != JSON_ARRAY || !list->child || json_count(list) > MAX_LISTED_VALUES) {
        reader_fail(r, condition->written, "write a value that is a list of 1 to %d items",
                    MAX_LISTED_VALUES);
        return;
    }
    cJSON_ArrayForEach(item, list) {
        check_operand(r, condition, item, kind_of(r, rules, item));
        if (kind_of(r, rules, item) != kind_of(r, rules, list->child))
            reader_fail(r, condition->written, "write a list whose items are all of one type");
    }
}

static void read_presence(struct reader *r, const struct rule *rule, struct condition *condition)
{
    condition->is_negated = cJSON_IsFalse(condition->value);
    if (condition->value && !cJSON_IsBool(condition->value))
        reader_fail(r, condition->written, "exists takes the value true, false, or none");
    else if (condition->is_negated && !rule->refuses)
        reader_fail(r, condition->written,
                    "a missing field never allows; instead, hide or deny where it exists");
}

static void read_profile_owner(struct reader *r, const struct config *config,
                               struct condition *condition)
{
    const cJSON *name = json_get(condition->written, "backend");

    if (name && (condition->field.kind != FIELD_PROFILE || !json_text(name)))
        reader_fail(r, name, "backend names whose profile is meant, and goes with profile.PATH");
    condition->backend = read_backend_name(r, config, name, json_text(name));
}

static struct condition read_condition(struct reader *r, const struct config *config,
                                       struct rules *rules, const struct rule *rule,
                                       const cJSON *item)
{
    struct condition condition = {.value = json_get(item, "value"), .written = item};
    const cJSON *member;

    cJSON_ArrayForEach(member, item)
        if (!list_contains(LIST("field", "operator", "value", "backend"), member->string))
            reader_fail(r, member, "a condition has a field, an operator and a value, but no %s",
                        member->string);
    read_field(r, rule, &condition);
    read_operator(r, &condition);
    read_profile_owner(r, config, &condition);
    if (condition.comparison == COMPARE_EXISTS)
        read_presence(r, rule, &condition);
    else if (condition.comparison == COMPARE_AMONG)
        check_operands(r, rules, &condition);
    else
        check_operand(r, &condition, condition.value, kind_of(r, rules, condition.value));
    return condition;
}

static void read_rule(struct reader *r, const struct config *config, struct rules *rules,
                      const cJSON *entry, struct rule *rule)
{
    const char *effect = json_get_text(entry, "effect");
    const cJSON *when = json_get(entry, "when");
    struct condition *conditions = ARENA_ARRAY(r->arena, struct condition, json_count(when) + 1);
    const cJSON *item;

    *rule = (struct rule){
        .name = json_get_text(entry, "name"),
        .question =
            list_contains(LIST("show", "hide"), effect) ? RULES_SHOW_OR_HIDE : RULES_ALLOW_OR_DENY,
        .refuses = list_contains(LIST("hide", "deny"), effect),
        .endpoints = read_endpoint_names(r, config, json_get(entry, "endpoints")),
        .tools = read_selectors(r, config, json_get(entry, "tools")),
        .conditions = conditions,
        .message = json_get_text(entry, "message"),
        .written = entry,
    };
    if (rule->message && !text_equal(effect, "deny"))
        reader_fail(r, json_get(entry, "message"),
                    "only a deny rule has a message, since a hidden tool must seem not to exist");
    cJSON_ArrayForEach(item, when)
        if (conditions)
            *conditions++ = read_condition(r, config, rules, rule, item);
}

const struct rules *read_rules(struct reader *r, const struct config *config)
{
    const cJSON *section = json_get(r->document->root, "rules");
    struct rule *rule = ARENA_ARRAY(r->arena, struct rule, json_count(section) + 1);
    struct rules *rules = ARENA_NEW(r->arena, struct rules);
    const cJSON *entry;

    if (!rules || !rule)
        return NULL;
    rules->list = rule;
    cJSON_ArrayForEach(entry, section) {
        read_rule(r, config, rules, entry, rule);
        for (const struct rule *earlier = rules->list; earlier < rule; earlier++)
            if (text_equal(earlier->name, rule->name))
                reader_fail(r, entry, "another rule is named %s; rename one", rule->name);
        rules->count[rule++->question]++;
    }
    return rules;
}
