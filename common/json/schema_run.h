/* One run of schema_check, as the keywords see it. */
#pragma once

#include "common/json/schema_tree.h"

struct schema_run {
    struct arena *arena;
    struct schema_report *report; /* NULL while only asking whether a branch fits */
    int64_t budget;               /* once it is negative, every answer means nothing */
    const char *stopped_at;       /* the path of the value at which it became so */
    int nesting;
};

/* A value, and the way to it from the top. */
struct schema_place {
    const cJSON *value;
    const struct schema_place *parent;
    size_t index;    /* among the parent's items or members */
    bool *evaluated; /* one for each of the value's own; NULL unless an unevaluated* will ask */
};

/* Every keyword's check takes the same three things. */
#define KEYWORD(name)                                                        \
    static bool name(struct schema_run *run, const struct schema_rule *rule, \
                     const struct schema_place *at)

/* Declares `child`, the place of each item or member in turn, for as long as the budget lasts. */
#define EACH_CHILD(run, at)                                               \
    for (struct schema_place child = {(at)->value->child, (at), 0, NULL}; \
         child.value && run_spend(run, 1); child.value = child.value->next, child.index++)

/* A unit of work is about one byte looked at. False once the budget is gone. */
bool run_spend(struct schema_run *run, size_t work);
/* Leaves the check unfinished, which is a refusal. Returns false. */
bool run_give_up(struct schema_run *run);

bool run_check(struct schema_run *run, const struct schema *schema, const struct schema_place *at);
/* For an item or member, which then counts as evaluated. */
bool run_check_child(struct schema_run *run, const struct schema *schema,
                     const struct schema_place *child);
/* Reports nothing, and what it evaluated counts only if it fits. */
bool run_fits(struct schema_run *run, const struct schema *schema, const struct schema_place *at);

/* Its value is NULL if the object has no such member. */
struct schema_place run_member(struct schema_run *run, const struct schema_place *object,
                               const char *name);
bool run_texts_equal(struct schema_run *run, const char *known, const char *other);

/* Whether to go on after a failure. */
bool run_wants_problems(const struct schema_run *run);
const char *run_shorten(const struct schema_run *run, const char *text);
/* These two return false. In the second, the keyword's argument follows the demand. */
bool run_refuse(struct schema_run *run, const struct schema *schema, const struct schema_place *at,
                const char *format, ...) PRINTF_LIKE(4);
bool run_refuse_quoting(struct schema_run *run, const struct schema_rule *rule,
                        const struct schema_place *at, const char *demand);

/* Another keyword of the same schema, or NULL. */
const struct schema_rule *rule_sibling(const struct schema_rule *rule, const char *keyword);
