/* The TypeScript SDK compiles every outputSchema as it lists tools, and throws the whole list away
 * if one fails. Its validator, Ajv, refuses some of what ours takes. */
#pragma once

#include "common/json/json.h"

/* For a schema that schema_compile() has taken in its modern form. Returns a keyword in it that
 * such a client may refuse, or NULL. */
const char *portable_find_fault(struct arena *arena, const cJSON *schema);
