/* Respells a schema of JSON Schema's drafts 4 to 2019-09 in draft 2020-12, for the validator. A
 * server often names no draft, or the wrong one, so this goes by the keywords that it finds. */
#pragma once

#include "common/json/schema.h"

/* What a keyword of `schema` holds, whichever draft it is from. */
enum schema_shape drafts_shape(const cJSON *schema, const cJSON *keyword);

/* A keyword that is left out although it may constrain the value is named in `warnings`. What is
 * malformed stays so, for schema_compile to refuse. */
const cJSON *drafts_modernize(struct arena *arena, const cJSON *root, cJSON *warnings);
