/* The config's rules, as typed values. docs/rules.md describes them. */
#pragma once

#include "common/config/lock.h"

/* Each is answered by the first rule of its own that matches. */
enum rule_question {
    RULES_SHOW_OR_HIDE,
    RULES_ALLOW_OR_DENY,
    RULES_QUESTION_COUNT,
};

enum comparison {
    COMPARE_EQUAL,
    COMPARE_AMONG,
    COMPARE_CONTAINS,
    COMPARE_MATCHES,
    COMPARE_LESS,
    COMPARE_GREATER,
    COMPARE_EXISTS,
};

struct condition {
    struct field field;
    enum comparison comparison;
    bool is_negated;
    const cJSON *value;
    const struct backend *backend; /* whose profile is meant; NULL for the tool's own */
    const cJSON *written;
};

struct rule {
    const char *name;
    enum rule_question question;
    bool refuses;                       /* it hides or denies */
    const char *const *endpoints;       /* NULL for all */
    const struct tool_selector *tools;  /* NULL for all */
    const struct condition *conditions; /* all must hold; ends with a NULL `written` */
    const char *message;                /* may be NULL */
    const cJSON *written;
};

struct rules {
    const struct rule *list; /* ends with a NULL name */
    size_t count[RULES_QUESTION_COUNT];
    /* Only CONFIG_FOR_LOCK gets past a reference that cannot be followed. This is the first. */
    const struct error *unresolved;
};

struct ruled_tool {
    const struct backend *backend;
    struct tool_traits traits;
    const cJSON *entry; /* in the lock */
};

bool rule_covers_endpoint(const struct rule *rule, const struct endpoint *endpoint);
bool rule_covers_tool(const struct rule *rule, struct tool_traits tool);
