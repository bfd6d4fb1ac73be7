/* The one evaluator of rules, for the gateway and for `tenantgate explain`. */
#pragma once

#include "common/config/rules.h"

struct rule_facts {
    struct arena *arena;
    const struct endpoint *endpoint;
    const char *subject; /* each of these four is NULL or "" if there is none */
    const char *idp;
    const char *tenant;
    const char *client;
    const cJSON *claims; /* see rules_claims.h */
    const cJSON *arguments;

    /* Gets a backend's profile, or for a NULL backend the picked tenant's entry; *out is NULL if
     * the caller has none. It is called only where the rest of a rule leaves the outcome open. */
    const struct error *(*look_up)(void *context, const struct backend *backend, const cJSON **out);
    void *context;
};

struct ruling {
    bool refuses;
    const struct rule *rule; /* NULL if none matched */
};

/* Fails only if look_up does. */
const struct error *rules_decide(const struct rules *rules, enum rule_question question,
                                 const struct rule_facts *facts, struct ruled_tool tool,
                                 struct ruling *out) MUST_CHECK;

struct rule_inquiry {
    struct ruled_tool tool;
    const char *hider; /* names something other than a rule that hides the tool; may be NULL */
    bool with_reasons; /* for each rule that was tried */
};

/* Both decisions, as the JSON that docs/rules.md shows. */
const struct error *rules_explain(const struct rules *rules, const struct rule_facts *facts,
                                  struct rule_inquiry inquiry, const cJSON **out) MUST_CHECK;
