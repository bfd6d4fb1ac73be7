/* The files or URLs that make up a description. Each is read when a $ref first leads to it, so a
 * missing one costs only the operations that need it. */
#pragma once

#include "cli/openapi.h"

const struct error *bundle_open(struct arena *arena, const char *location, struct bundle **out,
                                const cJSON **root) MUST_CHECK;

/* The document that a $ref points into, and its name for messages. `reference` is the very text in
 * a document's tree, not a copy, since its address says which document it is relative to. */
const struct error *bundle_document_for(struct bundle *bundle, const char *reference,
                                        const cJSON **root, const char **label) MUST_CHECK;

/* A URL that the root document holds, made absolute. NULL if it cannot be. */
const char *bundle_absolute_url(const struct bundle *bundle, const char *url);
