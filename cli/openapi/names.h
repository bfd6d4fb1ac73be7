/* Names that every client takes, for tools and for their arguments. */
#pragma once

#include "cli/openapi.h"

/* Sets each operation's name and full_name. A name depends on no other operation, unless the two
 * would have the same. */
const struct error *name_operations(const struct openapi *api,
                                    struct operation *operations) MUST_CHECK;

/* The name itself if it matches ^[a-zA-Z0-9_.-]{1,64}$, which the Anthropic API demands. */
const char *name_for_argument(struct arena *arena, const char *name);
