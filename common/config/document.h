/* tenantgate.yaml as a checked JSON tree, with its references resolved where they can be. Secrets
 * stay references until the one service that needs each asks for it. */
#pragma once

#include "common/json/json.h"

struct config_document {
    struct arena *arena;
    const char *path;
    const cJSON *root;
    const cJSON *schema;
};

const struct error *config_document_load(struct arena *arena, const char *path,
                                         struct config_document *out) MUST_CHECK;

/* Whether it is {env: NAME} or {file: PATH}. */
bool config_is_reference(const cJSON *value);

/* The text of a value, or why the reference in its place cannot be followed. */
const struct error *config_document_text(const struct config_document *document, const cJSON *value,
                                         const char **out) MUST_CHECK;

/* "<file>:<line>: <message>" */
const struct error *config_document_error(const struct config_document *document, const cJSON *at,
                                          const char *format, ...) PRINTF_LIKE(3) NEVER_NULL;
