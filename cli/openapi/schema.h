/* Converts the schemas of one operation to JSON Schema 2020-12, as they apply to requests.
 *
 * References are inlined, which is what models read best. One that is recursive, far down, or to
 * something large that was inlined before stays a reference, to the tool's own $defs. */
#pragma once

#include "cli/openapi.h"

struct converter;

/* NULL if the arena has failed. It adds text to the array `warnings`. */
struct converter *converter_new(const struct openapi *api, cJSON *warnings);

/* The result is an object, whose own keywords the caller may change. */
const struct error *convert_schema(struct converter *c, const cJSON *source,
                                   cJSON **out) MUST_CHECK;

/* The same, but without `nullable` at the top: a body is given or left out, and is never null. */
const struct error *convert_body_schema(struct converter *c, const cJSON *source,
                                        cJSON **out) MUST_CHECK;

/* The $defs that a converted schema needs, directly or not. It may be empty. */
const struct error *converter_definitions(struct converter *c, const cJSON *schema,
                                          const cJSON **out) MUST_CHECK;

/* What a $ref in a converted schema leads to, among those definitions. */
const cJSON *converter_definition(const cJSON *definitions, const char *reference);
