/* JSON Schema, draft 2020-12, within one document and without $dynamicRef. Time and stack are
 * bounded on any schema and input. docs/json-schema.md lists the keywords and the limits. */
#pragma once

#include "common/json/json.h"

#define SCHEMA_MAX_PROBLEMS 8

struct schema;

struct schema_problem {
    const char *path;    /* "items[2].name", or "" for the value itself */
    const char *message; /* follows the path: "must be a string" */
    const char *hint;    /* the description of the schema that failed; may be NULL */
    const cJSON *value;
};

struct schema_report {
    struct schema_problem problems[SCHEMA_MAX_PROBLEMS];
    size_t count;
};

/* Refuses a keyword that it does not know, so that no constraint is silently ignored. The schema
 * points into `root`, lives as long as the arena, and may be used by many threads. */
const struct error *schema_compile(struct arena *arena, const cJSON *root,
                                   const struct schema **out) MUST_CHECK;

/* When false, the report holds the first problems, and at least one. */
bool schema_check(const struct schema *schema, struct arena *arena, const cJSON *value,
                  struct schema_report *report) MUST_CHECK;

/* For those who rewrite schemas: what a keyword's value holds. */
enum schema_shape {
    SHAPE_UNKNOWN,
    SHAPE_ANYTHING,
    SHAPE_BOOLEAN,
    SHAPE_NUMBER,
    SHAPE_COUNT,
    SHAPE_TYPES,
    SHAPE_PATTERN,
    SHAPE_REFERENCE,
    SHAPE_IDENTIFIER,
    SHAPE_ARRAY,
    SHAPE_NAMES,
    SHAPE_NAMES_BY_NAME,
    SHAPE_SCHEMA,
    SHAPE_SCHEMA_LIST,
    SHAPE_SCHEMA_BY_NAME,
    SHAPE_SCHEMA_BY_PATTERN,
};

/* $id and $anchor are SHAPE_UNKNOWN here, since a copy of a schema must not keep its name. */
enum schema_shape schema_keyword_shape(const char *keyword);
