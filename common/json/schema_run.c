#include "common/json/schema_run.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/utf8.h"

#define WORK_BUDGET 50000000
#define WORK_PER_SCHEMA 30
#define WORK_PER_KEYWORD 5
#define BYTES_COMPARED_PER_WORK 16
#define MAX_NESTING 200
#define MAX_QUOTED_BYTES 400

bool run_spend(struct schema_run *run, size_t work)
{
    run->budget -= (int64_t)work;
    return run->budget >= 0;
}

bool run_give_up(struct schema_run *run)
{
    run->budget = -1;
    return false;
}

bool run_wants_problems(const struct schema_run *run)
{
    return run->report && run->report->count < SCHEMA_MAX_PROBLEMS && run->budget >= 0;
}

const char *run_shorten(const struct schema_run *run, const char *text)
{
    struct str shown = utf8_prefix(str_of(text), MAX_QUOTED_BYTES);

    return text[shown.len] ? text_format(run->arena, "%.*s...", (int)shown.len, shown.data) : text;
}

static const char *path_to(const struct schema_run *run, const struct schema_place *at)
{
    const char *path = "";

    for (; at->parent; at = at->parent) {
        if (cJSON_IsArray(at->parent->value))
            path = text_format(run->arena, "[%zu]%s", at->index, path);
        else
            path = text_format(run->arena, "%s%s%s", at->parent->parent ? "." : "",
                               run_shorten(run, at->value->string), path);
    }
    return path;
}

bool run_refuse(struct schema_run *run, const struct schema *schema, const struct schema_place *at,
                const char *format, ...)
{
    va_list args;

    if (!run_wants_problems(run))
        return false;
    va_start(args, format);
    run->report->problems[run->report->count++] = (struct schema_problem){
        .path = path_to(run, at),
        .message = text_vformat(run->arena, format, args),
        .hint = json_get_text(schema->source, "description"),
        .value = at->value,
    };
    va_end(args);
    return false;
}

bool run_refuse_quoting(struct schema_run *run, const struct schema_rule *rule,
                        const struct schema_place *at, const char *demand)
{
    const char *text = rule->keyword->shape == SHAPE_PATTERN ? json_text(rule->argument) : NULL;

    if (!run_wants_problems(run))
        return false;
    text = run_shorten(run, text ? text : json_print(run->arena, rule->argument));
    return run_refuse(run, rule->owner, at, "%s%s", demand, text);
}

const struct schema_rule *rule_sibling(const struct schema_rule *rule, const char *keyword)
{
    for (size_t i = 0; i < rule->owner->rule_count; i++)
        if (text_equal(rule->owner->rules[i].keyword->name, keyword))
            return &rule->owner->rules[i];
    return NULL;
}

bool run_texts_equal(struct schema_run *run, const char *known, const char *other)
{
    return run_spend(run, 1 + strlen(known) / BYTES_COMPARED_PER_WORK) && text_equal(known, other);
}

struct schema_place run_member(struct schema_run *run, const struct schema_place *object,
                               const char *name)
{
    EACH_CHILD(run, object)
        if (run_texts_equal(run, name, child.value->string))
            return child;
    return (struct schema_place){0};
}

static bool apply_rules(struct schema_run *run, const struct schema *schema,
                        const struct schema_place *at)
{
    enum json_kind kind = json_kind(at->value);
    bool ok = true;

    if (run->nesting >= MAX_NESTING || arena_failed(run->arena) ||
        !run_spend(run, WORK_PER_SCHEMA + WORK_PER_KEYWORD * schema->rule_count))
        return run_give_up(run);
    if (cJSON_IsFalse(schema->source))
        return run_refuse(run, schema, at, "is not allowed");
    run->nesting++;
    for (size_t i = 0; i < schema->rule_count && (ok || run_wants_problems(run)); i++) {
        const struct schema_keyword *keyword = schema->rules[i].keyword;

        if (keyword->check && (keyword->applies_to == JSON_ABSENT || keyword->applies_to == kind))
            ok = keyword->check(run, &schema->rules[i], at) && ok;
    }
    run->nesting--;
    if (run->budget < 0 && !run->stopped_at)
        run->stopped_at = path_to(run, at);
    return ok;
}

/* With a record of its own of what was evaluated, which joins the caller's if the value fits. The
 * record is freed at once, since a run may make a great many. */
static bool apply_apart(struct schema_run *run, const struct schema *schema,
                        const struct schema_place *at)
{
    size_t count = run->budget >= 0 ? json_count(at->value) : 0;
    struct schema_place apart = *at;
    bool ok;

    apart.evaluated = calloc(count + 1, sizeof(bool));
    if (!apart.evaluated) {
        arena_fail(run->arena);
        return run_give_up(run);
    }
    run->nesting++; /* for this frame's share of the stack */
    ok = run_spend(run, WORK_PER_SCHEMA + 2 * count) && apply_rules(run, schema, &apart);
    run->nesting--;
    for (size_t i = 0; ok && at->evaluated && i < count; i++)
        at->evaluated[i] = at->evaluated[i] || apart.evaluated[i];
    free(apart.evaluated);
    return ok;
}

bool run_check(struct schema_run *run, const struct schema *schema, const struct schema_place *at)
{
    return schema->has_unevaluated ? apply_apart(run, schema, at) : apply_rules(run, schema, at);
}

bool run_check_child(struct schema_run *run, const struct schema *schema,
                     const struct schema_place *child)
{
    if (child->parent->evaluated)
        child->parent->evaluated[child->index] = true;
    return run_check(run, schema, child);
}

bool run_fits(struct schema_run *run, const struct schema *schema, const struct schema_place *at)
{
    struct schema_report *report = run->report;
    bool ok;

    run->report = NULL;
    ok = at->evaluated ? apply_apart(run, schema, at) : run_check(run, schema, at);
    run->report = report;
    return ok;
}

bool schema_check(const struct schema *schema, struct arena *arena, const cJSON *value,
                  struct schema_report *report)
{
    struct schema_run run = {.arena = arena, .report = report, .budget = WORK_BUDGET};
    bool ok;

    report->count = 0;
    ok = run_check(&run, schema, &(struct schema_place){.value = value});
    if (run.budget >= 0 && !arena_failed(arena))
        return ok;
    /* An unfinished check is a refusal, even where it sat under a `not`. */
    report->problems[0] = (struct schema_problem){
        .path = run.stopped_at ? run.stopped_at : "",
        .message = "cannot be checked: too large or complex",
        .value = value,
    };
    report->count = 1;
    return false;
}
