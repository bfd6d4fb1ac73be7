#pragma once

#include "services/gateway/tools/call.h"

/* A stage. Calls the backend, and repeats a write that has an idempotency key, byte for byte, while
 * that may help. Once an attempt may have taken effect, only a success ends the doubt. */
const struct error *retries_call_backend(struct call *call);
