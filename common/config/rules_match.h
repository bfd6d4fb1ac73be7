/* One condition against one value. There are three outcomes: what is missing, null or of another
 * type makes a condition neither true nor false, and its negation too. */
#pragma once

#include "common/config/rules.h"

/* In this order, "and" is the least of its operands and "or" the greatest. */
enum truth {
    TRUTH_FALSE,
    TRUTH_UNKNOWN,
    TRUTH_TRUE,
};

struct finding {
    enum truth truth;
    const cJSON *found; /* the value that settled it; NULL if that is missing */
};

/* Stands for a value of which it is not even known whether there is one. */
extern const cJSON rules_unreadable;

/* Follows `path` from `root`. Where a * leads to many values, one is enough for a rule that
 * refuses, and any other rule needs them all. */
struct finding rules_match(const struct condition *condition, bool refuses, const cJSON *root,
                           struct str path);

/* The argument of a lock's entry at which `path` starts, whose name may hold dots. It is the
 * tool's own definition that says so, and never the caller. NULL if the tool has none. */
const char *rules_argument_name(const cJSON *entry, const char *path);
