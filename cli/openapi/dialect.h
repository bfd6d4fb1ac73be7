/* The differences between OpenAPI's schemas and the JSON Schema 2020-12 that MCP clients take. */
#pragma once

#include "common/json/json.h"

/* Whether a keyword is worth carrying over. One that is left out although it may constrain the
 * value is named in `warnings`. */
bool dialect_keeps(struct arena *arena, const cJSON *keyword, cJSON *warnings);

/* Respells the older keywords of one schema, whose parts have been converted. `nullable` remains,
 * since it may speak of a type that another part of an allOf gives. */
void dialect_modernize(struct arena *arena, const cJSON *source, cJSON *schema);
/* The part of that which JSON Schema's draft 4 needs too. */
void dialect_modernize_bounds(struct arena *arena, cJSON *schema);

/* For when all that applies to a value has been merged: what a request may hold there. This
 * finishes its branches too. */
cJSON *dialect_finish(struct arena *arena, cJSON *schema);
