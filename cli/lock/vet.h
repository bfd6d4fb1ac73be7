/* Some clients refuse a whole list for one malformed item, so each is checked by itself. */
#pragma once

#include "common/mcp/pins.h"

#define LOCK_MAX_NAME_CHARS 128

/* All but a tool's schemas. `key` is the name, URI or template that clients would see. A fault is
 * an error_unsupported. */
const struct error *lock_vet(struct arena *arena, enum mcp_kind kind, const cJSON *definition,
                             const char *key) MUST_CHECK;
