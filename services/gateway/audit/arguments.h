/* How much of a call's arguments the audit log keeps, besides their digest. */
#pragma once

#include "common/json/json.h"

#define AUDIT_MAX_ARGUMENT_BYTES 8192

/* JSON text for that value of audit.arguments, or NULL if nothing is kept. */
const char *audit_arguments(struct arena *arena, const char *setting, const cJSON *arguments);

/* The value as JSON in UTF-8. If it is too long or deep: {"truncated": its start, "bytes": its
 * size}. */
const char *audit_print_within(struct arena *arena, const cJSON *value, size_t max_bytes);
