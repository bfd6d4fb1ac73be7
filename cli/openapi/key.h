/* The Idempotency-Key header becomes an optional argument, which the gateway fills with a UUID. */
#pragma once

#include "common/json/json.h"

#define KEY_HEADER "Idempotency-Key"
#define KEY_ARGUMENT "idempotency_key"

/* Turns the header's declared schema into that of its argument. NULL if a UUID does not fit it. */
cJSON *key_schema(struct arena *arena, cJSON *declared);
