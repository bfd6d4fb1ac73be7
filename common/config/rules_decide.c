#include "common/config/rules_decide.h"

#include <string.h>

#include "common/base/utf8.h"
#include "common/config/rules_match.h"
#include "common/json/yaml.h"

#define MAX_QUOTED_BYTES 120

/* One rule against one tool. */
struct trial {
    const struct rule_facts *facts;
    struct ruled_tool tool;
    const struct rule *rule;

    enum truth truth;
    const struct condition *weakest; /* the first that is false, or else the first unknown */
    const cJSON *found;              /* by that one */
    cJSON text;                      /* holds a fact that is text, without allocating */
};

static const char *text_fact(const struct trial *trial, enum field_kind kind)
{
    switch (kind) {
    case FIELD_SUBJECT:
        return trial->facts->subject;
    case FIELD_IDP:
        return trial->facts->idp;
    case FIELD_TENANT:
        return trial->facts->tenant;
    case FIELD_CLIENT:
        return trial->facts->client;
    case FIELD_RISK:
        return trial->tool.traits.risk;
    default:
        return NULL;
    }
}

/* As the backend would get it: what was given, or else the default that the gateway fills in. */
static const cJSON *argument_at(const struct trial *trial, struct str *path)
{
    const char *name = rules_argument_name(trial->tool.entry, path->data);
    const cJSON *given = json_get(trial->facts->arguments, name);

    if (!name)
        return trial->facts->arguments;
    *path = str_of(path->data + strlen(name));
    str_cut(path, '.');
    return given ? given
                 : json_get(json_get(json_get(trial->tool.entry, "binding"), "defaults"), name);
}

static const struct error *test(const struct trial *trial, const struct condition *condition,
                                cJSON *text, struct finding *out)
{
    const struct rule_facts *facts = trial->facts;
    const struct backend *owner = condition->backend ? condition->backend : trial->tool.backend;
    struct field field = condition->field;
    struct str path = str_of(field.name);
    const cJSON *root = NULL;

    if (field_needs_profile(field)) {
        TRY(facts->look_up(facts->context, field.kind == FIELD_PROFILE ? owner : NULL, &root));
        root = root ? root : &rules_unreadable;
    } else if (field.kind == FIELD_CLAIM) {
        root = json_get(facts->claims, field.name);
        root = root ? root : &rules_unreadable;
        path = str_of(NULL);
    } else if (field.kind == FIELD_ARGUMENT) {
        root = argument_at(trial, &path);
    } else if (str_of(text_fact(trial, field.kind)).len) {
        *text = (cJSON){.type = cJSON_String, .valuestring = (char *)text_fact(trial, field.kind)};
        root = text;
    }
    *out = rules_match(condition, trial->rule->refuses, root, path);
    return NULL;
}

static bool can_still_match(const struct trial *trial)
{
    return trial->truth == TRUTH_TRUE || (trial->truth == TRUTH_UNKNOWN && trial->rule->refuses);
}

static const struct error *test_conditions(struct trial *trial, bool of_profiles)
{
    for (const struct condition *c = trial->rule->conditions; c->written && can_still_match(trial);
         c++) {
        struct finding finding;
        cJSON text = {0};

        if (field_needs_profile(c->field) != of_profiles)
            continue;
        TRY(test(trial, c, &text, &finding));
        if (finding.truth >= trial->truth)
            continue;
        trial->truth = finding.truth;
        trial->weakest = c;
        trial->text = text;
        trial->found = finding.found == &text ? &trial->text : finding.found;
    }
    return NULL;
}

static const struct error *try_rule(struct trial *trial)
{
    bool applies = rule_covers_endpoint(trial->rule, trial->facts->endpoint) &&
                   rule_covers_tool(trial->rule, trial->tool.traits);

    trial->truth = applies ? TRUTH_TRUE : TRUTH_FALSE;
    TRY(test_conditions(trial, false));
    return test_conditions(trial, true);
}

static const char *quote(struct arena *arena, const cJSON *value)
{
    struct str whole = str_of(json_print(arena, value));
    struct str start = utf8_prefix(whole, MAX_QUOTED_BYTES);

    return text_format(arena, "%.*s%s", (int)start.len, start.data,
                       start.len < whole.len ? "..." : "");
}

static const char *describe_found(const struct trial *trial)
{
    enum field_kind kind = trial->weakest->field.kind;

    if (trial->found == &rules_unreadable)
        return kind == FIELD_CLAIM ? "it was not kept at sign-in" : "it cannot be read";
    if (!trial->found || (kind == FIELD_CLAIM && cJSON_IsNull(trial->found)))
        return "it is missing";
    return text_format(trial->facts->arena, "found %s", quote(trial->facts->arena, trial->found));
}

static const char *reason_for(const struct trial *trial)
{
    const struct condition *c = trial->weakest;
    struct arena *arena = trial->facts->arena;

    if (!rule_covers_endpoint(trial->rule, trial->facts->endpoint))
        return "it is for other endpoints";
    if (!rule_covers_tool(trial->rule, trial->tool.traits))
        return "it is for other tools";
    if (!c)
        return trial->rule->conditions->written ? "all its conditions hold"
                                                : "it has no conditions";
    return text_format(arena, "%s %s%s%s %s: %s", json_get_text(c->written, "field"),
                       json_get_text(c->written, "operator"), c->value ? " " : "",
                       c->value ? quote(arena, c->value) : "",
                       trial->truth == TRUTH_FALSE ? "is false"
                       : trial->rule->refuses      ? "cannot be ruled out"
                                                   : "cannot be confirmed",
                       describe_found(trial));
}

static const cJSON *describe_trial(const struct trial *trial)
{
    const struct rule *rule = trial->rule;

    return JSON(trial->facts->arena, J_TEXT("rule", rule->name),
                J_VALUE("effect", json_get(rule->written, "effect")),
                J_INT("line", yaml_line(rule->written)), J_BOOL("matched", can_still_match(trial)),
                J_TEXT("reason", reason_for(trial)));
}

/* `tried` may be NULL. */
static const struct error *decide(const struct rules *rules, enum rule_question question,
                                  const struct rule_facts *facts, struct ruled_tool tool,
                                  cJSON *tried, struct ruling *out)
{
    *out = (struct ruling){0};
    for (const struct rule *rule = rules->list; rule->name && !out->rule; rule++) {
        struct trial trial = {.facts = facts, .tool = tool, .rule = rule};

        if (rule->question != question)
            continue;
        TRY(try_rule(&trial));
        if (tried)
            json_add(facts->arena, tried, J_VALUE(NULL, describe_trial(&trial)));
        if (can_still_match(&trial))
            *out = (struct ruling){rule->refuses, rule};
    }
    return NULL;
}

const struct error *rules_decide(const struct rules *rules, enum rule_question question,
                                 const struct rule_facts *facts, struct ruled_tool tool,
                                 struct ruling *out)
{
    return decide(rules, question, facts, tool, NULL, out);
}

static const cJSON *describe_ruling(struct arena *arena, struct ruling ruling, const cJSON *tried)
{
    return JSON(arena, J_TEXT("rule", ruling.rule ? ruling.rule->name : NULL),
                J_TEXT("message", ruling.rule ? ruling.rule->message : NULL),
                J_VALUE("tried", tried));
}

const struct error *rules_explain(const struct rules *rules, const struct rule_facts *facts,
                                  struct rule_inquiry inquiry, const cJSON **out)
{
    struct ruled_tool tool = inquiry.tool;
    struct arena *arena = facts->arena;
    cJSON *tried_for_list = inquiry.with_reasons ? json_new_array(arena) : NULL;
    cJSON *tried_for_call = inquiry.with_reasons ? json_new_array(arena) : NULL;
    struct ruling list;
    struct ruling call = {0};
    bool is_shown;

    TRY(decide(rules, RULES_SHOW_OR_HIDE, facts, tool, tried_for_list, &list));
    is_shown = !list.refuses && !inquiry.hider;
    if (is_shown)
        TRY(decide(rules, RULES_ALLOW_OR_DENY, facts, tool, tried_for_call, &call));
    *out = JSON(arena, J_TEXT("tool", tool.traits.name), J_BOOL("shown", is_shown),
                J_BOOL("allowed", is_shown && !call.refuses),
                J_TEXT("hidden_by", list.refuses ? "rule" : inquiry.hider),
                J_VALUE("list", describe_ruling(arena, list, tried_for_list)),
                J_VALUE("call", is_shown ? describe_ruling(arena, call, tried_for_call) : NULL));
    return error_if_arena_failed(arena);
}
