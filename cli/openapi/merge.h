#pragma once

#include "common/json/json.h"

/* One converted schema that says what both do, as allOf would. It is smaller, clients take it, and
 * its properties can become arguments. The annotations of `later` win.
 *
 * It departs from allOf in one way, as authors intend: where a part has additionalProperties:
 * false, those that another part declares are still allowed. */
const struct error *merge_schemas(struct arena *arena, const cJSON *earlier, const cJSON *later,
                                  cJSON **out) MUST_CHECK;

/* The same for a schema's own keywords, whose unevaluated* does see what it inherits. */
const struct error *merge_inherited(struct arena *arena, const cJSON *inherited, const cJSON *own,
                                    cJSON **out) MUST_CHECK;
