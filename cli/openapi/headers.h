/* Who may set which header. docs/openapi.md gives the reasons. */
#pragma once

#include "cli/openapi.h"

/* The gateway gives it a value, so a description that requires it is satisfied. */
bool header_is_supplied(const struct openapi *api, const char *name);

/* Neither an argument, a fixed value nor a bind may set it. This includes those supplied. */
bool header_is_owned(const struct openapi *api, const char *name);

/* For other headers, and for cookies: NULL if a model may set it, or else a clause that says why
 * only the operator may. */
const char *header_why_barred(const struct openapi *api, const char *name);
const char *cookie_why_barred(const struct openapi *api, const char *name);
