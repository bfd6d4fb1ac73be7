/* The keywords that combine other schemas for the same value, or see to what those left out. */
#include "common/json/schema_run.h"

KEYWORD(check_all)
{
    bool ok = true;

    for (size_t i = 0; i < rule->child_count && (ok || run_wants_problems(run)); i++)
        ok = run_check(run, &rule->children[i], at) && ok;
    return ok;
}

static size_t count_fitting(struct schema_run *run, const struct schema_rule *rule,
                            const struct schema_place *at, size_t enough)
{
    size_t count = 0;

    for (size_t i = 0; i < rule->child_count && count < enough && run->budget >= 0; i++)
        count += run_fits(run, &rule->children[i], at) ? 1 : 0;
    return count;
}

KEYWORD(check_any_of)
{
    /* Every branch that fits adds to what was evaluated. */
    return count_fitting(run, rule, at, at->evaluated ? SIZE_MAX : 1) > 0 ||
           run_refuse_quoting(run, rule, at, "must match at least one of ");
}

KEYWORD(check_one_of)
{
    return count_fitting(run, rule, at, 2) == 1 ||
           run_refuse_quoting(run, rule, at, "must match exactly one of ");
}

KEYWORD(check_not)
{
    struct schema_place unrecorded = {at->value, at->parent, at->index, NULL};

    return !run_fits(run, rule->children, &unrecorded) ||
           run_refuse_quoting(run, rule, at, "must not match ");
}

KEYWORD(check_if)
{
    const struct schema_rule *branch =
        rule_sibling(rule, run_fits(run, rule->children, at) ? "then" : "else");

    return !branch || run_check(run, branch->children, at);
}

KEYWORD(check_unevaluated)
{
    bool ok = true;

    EACH_CHILD(run, at)
        if (!at->evaluated[child.index])
            ok = run_check_child(run, rule->children, &child) && ok;
    return ok;
}

const struct schema_keyword schema_logic_keywords[] = {
    {"$ref", SHAPE_REFERENCE, JSON_ABSENT, check_all},
    {"allOf", SHAPE_SCHEMA_LIST, JSON_ABSENT, check_all},
    {"anyOf", SHAPE_SCHEMA_LIST, JSON_ABSENT, check_any_of},
    {"oneOf", SHAPE_SCHEMA_LIST, JSON_ABSENT, check_one_of},
    {"not", SHAPE_SCHEMA, JSON_ABSENT, check_not},
    {"if", SHAPE_SCHEMA, JSON_ABSENT, check_if},
    {"then", SHAPE_SCHEMA, JSON_ABSENT, NULL},
    {"else", SHAPE_SCHEMA, JSON_ABSENT, NULL},
    {"unevaluatedItems", SHAPE_SCHEMA, JSON_ARRAY, check_unevaluated},
    {"unevaluatedProperties", SHAPE_SCHEMA, JSON_OBJECT, check_unevaluated},
    {0},
};
