#pragma once

#include "cli/openapi.h"

/* What one $ref leads to. `reference` is the very text in a document's tree: see bundle.h. */
const struct error *reference_resolve(const struct openapi *api, const char *reference,
                                      const cJSON **out) MUST_CHECK;
