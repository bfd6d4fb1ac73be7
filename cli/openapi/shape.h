/* Questions about a schema that has been converted: see schema.h. */
#pragma once

#include "common/json/json.h"

/* Whether it or one of its branches declares this type, or has the keywords of that type. */
bool shape_has(const cJSON *schema, const char *type);

/* The levels of objects and arrays that it declares: 0 for a plain value. A $ref counts as 2. */
int shape_levels(const cJSON *schema);

/* Whether a member or an item, at any depth, is an object. */
bool shape_nests_objects(const cJSON *schema);

/* Whether it stands for raw bytes, or holds something that does. */
bool shape_has_bytes(const cJSON *schema);

/* Whether the keyword only describes a value, and rules none out. */
bool shape_is_annotation(const char *keyword);

/* Whether the keyword holds schemas for the value itself, and not for its parts. */
bool shape_is_combiner(const char *keyword);

/* Calls `test` on the schema and on each within it, until one returns true. */
bool shape_any(const cJSON *schema, bool (*test)(const cJSON *schema, const void *context),
               const void *context);

/* About what it, or any other value, takes as compact JSON. */
size_t shape_bytes(const cJSON *value);
