/* The compiled form of a schema, shared by the files that make it and those that run it. */
#pragma once

#include "common/json/regex.h"
#include "common/json/schema.h"

struct schema_run;
struct schema_place;
struct schema_rule;

struct schema_keyword {
    const char *name;
    enum schema_shape shape;
    enum json_kind applies_to; /* JSON_ABSENT: to every kind */
    /* NULL for annotations, and for keywords that a sibling's check reads. */
    bool (*check)(struct schema_run *run, const struct schema_rule *rule,
                  const struct schema_place *place);
};

/* One keyword of one schema. */
struct schema_rule {
    const struct schema_keyword *keyword;
    const struct schema *owner;
    const cJSON *argument;
    int64_t count; /* the argument, if it is one */
    const struct regex *pattern;
    const struct schema *children;
    size_t child_count;
};

struct schema {
    const cJSON *source;
    const struct regex *name_pattern; /* under patternProperties */
    struct schema_rule *rules;
    size_t rule_count;
    bool has_unevaluated; /* if so, those rules come last */
    const char *base;     /* the URI that its $ref is relative to */
    struct schema *compiled_before;
};

/* Each table ends with {0}. */
extern const struct schema_keyword schema_value_keywords[];
extern const struct schema_keyword schema_logic_keywords[];
extern const struct schema_keyword schema_array_keywords[];
extern const struct schema_keyword schema_object_keywords[];

/* The URI that `reference` names when it is read at `base` (RFC 3986, 5.2), less its fragment. */
const char *schema_resolve_uri(struct arena *arena, const char *base, const char *reference);

/* Points each $ref at its schema. `newest` leads to all the schemas of the document. */
const struct error *schema_link(struct arena *arena, struct schema *newest) MUST_CHECK;
