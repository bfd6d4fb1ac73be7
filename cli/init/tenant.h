/* Finds the path parameter with which an API names the customer. */
#pragma once

#include "cli/openapi.h"

struct tenant_guess {
    const char *likeliest; /* NULL if none looks like it */
    const char *rival;     /* another that does too; else NULL */
};

/* One that is named like the claim, which may be NULL, has no rival. */
struct tenant_guess tenant_parameter_guess(struct arena *arena, const struct operation *operations,
                                           const char *claim);

bool path_has_parameter(struct arena *arena, const char *path, const char *name);
