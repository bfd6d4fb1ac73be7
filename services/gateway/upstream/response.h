#pragma once

#include "services/gateway/upstream/link.h"

/* Reads an upstream's response into call->reply and call->upstream, or explains its error.
 * `refusal` is why one of its requests was not passed on, if one was not. */
const struct error *response_read(const struct link *link, const cJSON *response,
                                  const struct error *refusal) MUST_CHECK;
