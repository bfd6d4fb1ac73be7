/* Finds the path parameter with which an API names the customer. */
#pragma once

#include "cli/openapi.h"

/* The likeliest one, or NULL. */
const char *tenant_parameter_guess(struct arena *arena, const struct operation *operations);

bool path_has_parameter(struct arena *arena, const char *path, const char *name);
