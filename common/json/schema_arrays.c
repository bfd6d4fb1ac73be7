/* The keywords that look at an array's items. */
#include <stdlib.h>
#include <string.h>

#include "common/json/schema_run.h"

#define MAX_SORTING_BYTES (64 * MIB)
#define WORK_PER_SORTED_ITEM 60
#define WORK_PER_SORTED_BYTE 8

KEYWORD(check_prefix_items)
{
    bool ok = true;

    EACH_CHILD(run, at) {
        if (child.index == rule->child_count)
            break;
        ok = run_check_child(run, &rule->children[child.index], &child) && ok;
    }
    return ok;
}

KEYWORD(check_items)
{
    const struct schema_rule *prefix = rule_sibling(rule, "prefixItems");
    bool ok = true;

    EACH_CHILD(run, at) {
        if (!prefix || child.index >= prefix->child_count)
            ok = run_check_child(run, rule->children, &child) && ok;
        if (!ok && !run_wants_problems(run))
            break;
    }
    return ok;
}

KEYWORD(check_contains)
{
    const struct schema_rule *least = rule_sibling(rule, "minContains");
    const struct schema_rule *most = rule_sibling(rule, "maxContains");
    int64_t found = 0;

    EACH_CHILD(run, at) {
        if (!run_fits(run, rule->children, &child))
            continue;
        found++;
        if (at->evaluated)
            at->evaluated[child.index] = true;
    }
    if (found < (least ? least->count : 1))
        return run_refuse_quoting(run, rule, at, "has too few items that match ");
    return !most || found <= most->count ||
           run_refuse_quoting(run, rule, at, "has too many items that match ");
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool has_repeats(struct schema_run *run, struct arena *scratch,
                        const struct schema_place *at)
{
    const char **texts = ARENA_ARRAY(scratch, const char *, json_count(at->value));
    size_t count = 0;

    EACH_CHILD(run, at) {
        if (!texts || arena_failed(scratch))
            break;
        texts[count] = json_print_comparable(scratch, child.value);
        run_spend(run, WORK_PER_SORTED_ITEM + WORK_PER_SORTED_BYTE * strlen(texts[count++]));
    }
    if (!texts || arena_failed(scratch) || run->budget < 0)
        return run_give_up(run);
    qsort((void *)texts, count, sizeof(*texts), compare_texts);
    for (size_t i = 1; i < count; i++)
        if (text_equal(texts[i - 1], texts[i]))
            return true;
    return false;
}

/* In an arena of its own, so that checking many arrays does not use up the caller's. */
KEYWORD(check_unique)
{
    struct arena *scratch;
    bool repeats;

    if (!cJSON_IsTrue(rule->argument) || !at->value->child)
        return true;
    scratch = arena_new(MAX_SORTING_BYTES);
    repeats = scratch ? has_repeats(run, scratch, at) : run_give_up(run);
    arena_free(scratch);
    return !repeats || run_refuse(run, rule->owner, at, "must not repeat an item");
}

const struct schema_keyword schema_array_keywords[] = {
    {"prefixItems", SHAPE_SCHEMA_LIST, JSON_ARRAY, check_prefix_items},
    {"items", SHAPE_SCHEMA, JSON_ARRAY, check_items},
    {"contains", SHAPE_SCHEMA, JSON_ARRAY, check_contains},
    {"minContains", SHAPE_COUNT, JSON_ARRAY, NULL},
    {"maxContains", SHAPE_COUNT, JSON_ARRAY, NULL},
    {"uniqueItems", SHAPE_BOOLEAN, JSON_ARRAY, check_unique},
    {0},
};
