/* Wherever an operation declares a bound name, the gateway fills it and the model never sees it. */
#pragma once

#include "cli/openapi/draft.h"

/* The bind that a server might take this name for, or NULL. One that was made for this place wins.
 * A host's placeholder is no name of the API's, and never matches. */
const struct bind *bind_for(const struct openapi *api, const char *name, const char *place);

/* Adds "bound", "type" and "list" to an entry of the binding. `schema` may be NULL. */
const struct error *bind_describe(struct draft *draft, const struct bind *bind, const char *name,
                                  const cJSON *schema, cJSON *into) MUST_CHECK;

/* Takes the bound members out of the input's schema, at any depth, and adds each to `fills`. */
const struct error *bind_members(struct draft *draft, struct input *input, cJSON *fills) MUST_CHECK;
