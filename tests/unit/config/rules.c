#include "common/base/asset.h"
#include "common/config/rules_claims.h"
#include "common/config/rules_decide.h"
#include "common/config/rules_lock.h"
#include "tests/unit/support/unit.h"

#define LOCK                                                                                      \
    "{'endpoints': {'default': {'tools': ['reports/get']}}, 'backends': {'reports': {'tools':"    \
    " {'get': {'risk': 'read', 'binding': {'defaults': {'size': 500}}, 'definition': {"           \
    "'name': 'get', 'inputSchema': {'properties': {'x': {}, 'a.b': {}, 'n': {'type': 'integer'}," \
    " 'rows': {'type': 'array', 'items': {'properties': {'id': {'type': 'string'}}}}}}}}}}}}"

static const struct config *config;

/* The rules begin on line 37. */
static const struct error *load(struct arena *arena, const char *rules)
{
    const char *text = text_format(arena, "%srules:\n%s\n",
                                   asset_text("tests/unit/assets/tenantgate.yaml"), rules);

    return config_load(arena, unit_file("c.yaml", text), CONFIG_FOR_LOCK, &config);
}

static const char *one_rule(struct arena *arena, const char *effect, const char *conditions)
{
    return text_format(arena, "- {name: r, effect: %s, when: [%s]}", effect, conditions);
}

static const struct error *be_down(void *context, const struct backend *backend, const cJSON **out)
{
    (void)context;
    (void)backend;
    (void)out;
    return &error_unavailable;
}

static const struct error *decide(struct arena *arena, struct rule_facts facts, struct ruling *out)
{
    facts.arena = arena;
    facts.endpoint = config->endpoints;
    facts.look_up = be_down;
    return rules_decide(config->rules, RULES_ALLOW_OR_DENY, &facts,
                        rules_tool_in_lock(config, json_from(LOCK), "reports/get"), out);
}

static bool matches(struct arena *arena, struct rule_facts facts)
{
    struct ruling ruling;

    ASSERT_OK(decide(arena, facts, &ruling));
    return ruling.rule;
}

enum matcher {
    NEITHER,
    ONLY_DENY,
    BOTH
};

static const struct {
    const char *field, *operator, * value, *arguments;
    enum matcher expected;
} comparisons[] = {
    {"x", "equals", "a", "{'x': 'a'}", BOTH},
    {"x", "equals", "a", "{'x': 'A'}", NEITHER},
    {"x", "equals", "a", "{'x': 'a\\u0000b'}", ONLY_DENY},
    {"x", "equals", "7", "{'x': 70e-1}", BOTH},
    {"x", "equals", "7", "{'x': '7'}", ONLY_DENY},
    {"x", "not_equals", "7", "{'x': '7'}", ONLY_DENY},
    {"x", "not_equals", "7", "{'x': [7]}", ONLY_DENY},
    {"x", "not_equals", "7", "{'x': 8}", BOTH},
    {"x", "equals", "true", "{'x': false}", NEITHER},
    {"x", "equals", "true", "{'x': 'true'}", ONLY_DENY},
    {"x", "equals", "9007199254740993", "{'x': 9007199254740992}", NEITHER},
    {"x", "in", "[a, b]", "{'x': 'b'}", BOTH},
    {"x", "not_in", "[a, b]", "{'x': 'b'}", NEITHER},
    {"x", "not_in", "[a, b]", "{'x': 'c'}", BOTH},
    {"x", "at_most", "100", "{'x': 100}", BOTH},
    {"x", "at_most", "100", "{'x': 100.00000000000000001}", NEITHER},
    {"x", "less_than", "100", "{'x': 100}", NEITHER},
    {"x", "at_least", "0", "{'x': -1e-400}", NEITHER},
    {"x", "greater_than", "100", "{'x': 1e400}", BOTH},
    {"x", "matches", "'*@a.com'", "{'x': 'me@a.com'}", BOTH},
    {"x", "matches", "'*@a.com'", "{'x': 'me@a.com.org'}", NEITHER},
    {"x", "contains", "a", "{'x': [1, 'a']}", BOTH},
    {"x", "contains", "a", "{'x': []}", NEITHER},
    {"x", "contains", "a", "{'x': 'a'}", ONLY_DENY},
    {"x", "contains", "a", "{'x': {'lacks': ['a']}}", ONLY_DENY},
    {"x", "not_contains", "7", "{'x': [8, '7']}", ONLY_DENY},
    {"x", "not_contains", "7", "{'x': [8]}", BOTH},
    {"x", "exists", "true", "{'x': false}", BOTH},
    {"x", "exists", "true", "{}", NEITHER},
    {"x", "exists", "true", "{'x': null}", ONLY_DENY},
    {"x.y", "exists", "true", "{'x': [{'y': 1}]}", ONLY_DENY},
    {"x.*", "exists", "true", "{'x': []}", NEITHER},
    {"x.*", "exists", "true", "{'x': 'a'}", ONLY_DENY},
    {"x.1", "equals", "b", "{'x': ['a', 'b']}", BOTH},
    {"x.*.y", "equals", "1", "{'x': [{'y': 1}, {'y': 1}]}", BOTH},
    {"x.*.y", "equals", "1", "{'x': [{'y': 2}, {'y': 1}]}", ONLY_DENY},
    {"x.*.y", "equals", "1", "{'x': [{'y': 1}, {}]}", ONLY_DENY},
    {"x.*.y", "equals", "1", "{'x': [{'y': 2}, {'y': 3}]}", NEITHER},
    {"x.*.y", "equals", "1", "{'x': []}", ONLY_DENY},
    {"x.*.y", "contains", "1", "{'x': [{'y': 2}, {'y': 1}]}", BOTH},
    {"x.*.y", "not_contains", "1", "{'x': [{'y': 2}, {'y': 1}]}", NEITHER},
    {"size", "at_most", "100", "{}", NEITHER},
    {"size", "at_most", "100", "{'size': 5}", BOTH},
    {"a.b", "equals", "1", "{'a': {'b': 1}, 'a.b': 2}", NEITHER},
};

static enum matcher matcher_of(struct arena *arena, const char *condition, struct rule_facts facts)
{
    bool allows;

    ASSERT_OK(load(arena, one_rule(arena, "allow", condition)));
    allows = matches(arena, facts);
    ASSERT_OK(load(arena, one_rule(arena, "deny", condition)));
    if (matches(arena, facts))
        return allows ? BOTH : ONLY_DENY;
    ASSERT(!allows);
    return NEITHER;
}

TEST_EACH(what_is_in_doubt_matches_only_a_rule_that_refuses, comparisons)
{
    const char *condition = text_format(arena, "{field: 'arguments.%s', operator: %s, value: %s}",
                                        row->field, row->operator, row->value);

    ASSERT_INT(
        matcher_of(arena, condition, (struct rule_facts){.arguments = json_from(row->arguments)}),
        row->expected);
}

static const char *const operations[] = {
    "equals, value: a",    "not_equals, value: a",   "in, value: [a]",     "not_in, value: [a]",
    "contains, value: a",  "not_contains, value: a", "matches, value: a",  "not_matches, value: a",
    "less_than, value: 1", "at_most, value: 1",      "at_least, value: 1", "greater_than, value: 1",
};

TEST_EACH(a_missing_field_never_allows, operations)
{
    const char *condition = text_format(arena, "{field: arguments.x, operator: %s}", *row);

    for (const char *const *given = LIST("{}", "{'x': null}", "{'x': {}}"); *given; given++)
        ASSERT_INT(
            matcher_of(arena, condition, (struct rule_facts){.arguments = json_from(*given)}),
            ONLY_DENY);
}

TEST(the_callers_own_facts_are_text)
{
    const struct rule_facts facts = {.subject = "s", .idp = "i", .tenant = "7", .client = "c"};

    ASSERT_INT(matcher_of(arena,
                          "{field: subject, operator: equals, value: s},"
                          "{field: idp, operator: equals, value: i},"
                          "{field: tenant, operator: equals, value: '7'},"
                          "{field: client, operator: equals, value: c},"
                          "{field: risk, operator: equals, value: read}",
                          facts),
               BOTH);
    ASSERT_INT(matcher_of(arena, "{field: tenant, operator: not_equals, value: a}",
                          (struct rule_facts){.tenant = ""}),
               ONLY_DENY);
}

TEST(a_profile_is_asked_for_only_when_the_rest_leaves_it_open)
{
    struct ruling ruling;

    ASSERT_OK(load(arena, one_rule(arena, "deny",
                                   "{field: profile.plan, operator: exists},"
                                   "{field: client, operator: equals, value: a}")));
    ASSERT(!matches(arena, (struct rule_facts){.client = "b"}));
    ASSERT(decide(arena, (struct rule_facts){.client = "a"}, &ruling) == &error_unavailable);
}

static const cJSON *kept_of(struct arena *arena, const char *claims)
{
    cJSON *kept = json_new_object(arena);

    rules_keep_claims(arena, config, config->sources, json_from(claims), kept);
    return kept;
}

static const struct {
    const char *name, *claims, *kept;
} sign_ins[] = {
    {"groups", "{'groups': ['a', 1], 'other': 1}", "{'groups':['a',1]}"},
    {"groups", "{}", "{'groups':null}"},
    {"groups", "{'_claim_names': {'groups': 'src1'}}", "{}"},
    {"groups", "{'groups': {'has': ['a']}}", "{'groups':{}}"},
    {"email", "{'email': 'a@b.c', 'email_verified': true}", "{'email':'a@b.c'}"},
    {"email", "{'email': 'a@b.c', 'email_verified': false}", "{}"},
    {"realm.roles", "{'realm': {'roles': ['a']}}", "{'realm.roles':['a']}"},
    {"https://a.com/role", "{'https://a.com/role': ''}", "{'https://a.com/role':''}"},
};

TEST_EACH(a_session_keeps_the_claims_that_rules_name, sign_ins)
{
    const char *condition = text_format(arena, "{field: 'claims.%s', operator: exists}", row->name);

    ASSERT_OK(load(arena, one_rule(arena, "deny", condition)));
    ASSERT_TEXT(json_print(arena, kept_of(arena, row->claims)), quoted(row->kept));
}

TEST(a_claim_that_was_not_kept_is_not_taken_for_an_absent_one)
{
    const char *condition = "{field: claims.banned, operator: exists}";

    ASSERT_INT(
        matcher_of(arena, condition, (struct rule_facts){.claims = json_from("{'banned': null}")}),
        NEITHER);
    ASSERT_INT(matcher_of(arena, condition, (struct rule_facts){.claims = json_from("{}")}),
               ONLY_DENY);
}

#define IN_GROUP(name) "{field: claims.g, operator: contains, value: " name "}"

TEST(a_long_list_answers_only_what_was_asked_at_sign_in)
{
    struct rule_facts facts = {0};

    ASSERT_OK(load(arena, one_rule(arena, "deny", IN_GROUP("a") "," IN_GROUP("b"))));
    facts.claims =
        kept_of(arena, text_format(arena, "{'g': [%s 'a', 'c']}", repeated("'z',", 500)));
    ASSERT_TEXT(json_print(arena, facts.claims), quoted("{'g':{'has':['a'],'lacks':['b']}}"));
    ASSERT_INT(matcher_of(arena, IN_GROUP("a"), facts), BOTH);
    ASSERT_INT(matcher_of(arena, IN_GROUP("b"), facts), NEITHER);
    ASSERT_INT(matcher_of(arena, IN_GROUP("c"), facts), ONLY_DENY);
}

#define WHEN(effect, condition) "- name: r\n  effect: " effect "\n  when:\n  - {" condition "}"

static const struct {
    const char *rules, *complaint;
} mistakes[] = {
    {WHEN("deny", "field: role, operator: exists"), "c.yaml:40: write a field"},
    {WHEN("deny", "field: client, operator: is, value: a"), ":40: write an operator: equals, "},
    {WHEN("deny", "field: client, operator: in, values: [a]"), "but no values"},
    {WHEN("deny", "field: client, operator: in, value: []"), "a list of 1 to 1000"},
    {WHEN("deny", "field: client, operator: equals, value: [a]"), "a list goes with in"},
    {WHEN("deny", "field: client, operator: equals"), "write a value"},
    {WHEN("deny", "field: client, operator: contains, value: a"), "client is text"},
    {WHEN("deny", "field: tenant, operator: equals, value: 7"), "put the value in quotes"},
    {WHEN("deny", "field: risk, operator: equals, value: high"), "a risk is read"},
    {WHEN("deny", "field: claims.a, operator: in, value: [1, a]"), "all of one type"},
    {WHEN("deny", "field: claims.a, operator: at_most, value: '1'"), "without quotes"},
    {WHEN("deny", "field: claims.a.*, operator: exists"), "use contains"},
    {WHEN("deny", "field: profile.a..b, operator: exists"), "an empty part"},
    {WHEN("deny", "field: profile.a, operator: exists, backend: b"), "no \"b\" under backends"},
    {WHEN("hide", "field: arguments.x, operator: exists"), "has no arguments"},
    {WHEN("allow", "field: claims.a, operator: exists, value: false"), "never allows"},
    {"- {name: r, effect: hide, message: Upgrade.}", ":37: only a deny rule"},
    {"- {name: r, effect: hide, endpoints: [other]}", "no \"other\" under endpoints"},
    {"- {name: r, effect: hide}\n- {name: r, effect: deny}", ":38: another rule is named r"},
};

TEST_EACH(a_malformed_rule_is_refused_with_its_line, mistakes)
{
    ASSERT_ERROR(load(arena, row->rules), error_setup, row->complaint);
}

static const struct {
    const char *rules, *complaint;
} misfits[] = {
    {WHEN("deny", "field: arguments.rows.*.id, operator: equals, value: a"), NULL},
    {WHEN("deny", "field: arguments.rows.*.id, operator: contains, value: a"), NULL},
    {WHEN("deny", "field: arguments.x.any.thing, operator: exists"), NULL},
    {"- {name: a, effect: hide}\n- {name: b, effect: deny}", NULL},
    {WHEN("deny", "field: arguments.y, operator: exists"), ":40: no tool of the rule r has"},
    {WHEN("deny", "field: arguments.rows.id, operator: exists"), "write * for the items"},
    {WHEN("deny", "field: arguments.rows.*.di, operator: exists"), "has the argument rows.*.di"},
    {WHEN("deny", "field: arguments.n, operator: equals, value: '7'"), "of type \"integer\""},
    {WHEN("deny", "field: profile.plan, operator: exists"), "reports has no profile"},
    {WHEN("deny", "field: tenant, operator: exists"), "default has no tenant"},
    {"- {name: r, effect: hide, tools: [reports/get, reports/got]}", ":37: this selects no tool"},
    {"- {name: a, effect: deny}\n- {name: b, effect: allow}", ":38: the rule b is never reached"},
};

TEST_EACH(a_rule_must_fit_the_locked_tools, misfits)
{
    ASSERT_OK(load(arena, row->rules));
    if (row->complaint)
        ASSERT_ERROR(rules_check_lock(config, json_from(LOCK)), error_setup, row->complaint);
    else
        ASSERT_OK(rules_check_lock(config, json_from(LOCK)));
}
