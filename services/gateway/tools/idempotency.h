/* The key of a call to an operation that takes an Idempotency-Key. */
#pragma once

#include "services/gateway/tools/call.h"

/* A stage. Takes the model's key, or makes one. */
const struct error *idempotency_choose_key(struct call *call);

cJSON *idempotency_without_key(const struct call *call, const cJSON *arguments);

/* The arguments to validate: without a key that is null or empty, which stands for none. */
const cJSON *idempotency_arguments(const struct call *call);

/* The same, with a given key as the backend gets it, which is also how it is handed back. A key
 * that was made up is left out, since each repeat of the call gets another. */
const cJSON *idempotency_as_sent(const struct call *call);

/* Adds the key, and what to do with it, to the failure of a write that may have taken effect. */
const struct error *idempotency_explain(struct call *call, const struct error *failure) NEVER_NULL;
