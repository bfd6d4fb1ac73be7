/* Only so many requests may wait for one provider's refreshes, so that one which hangs cannot take
 * the threads that serve everyone else's tokens. One user may hold half of a provider's places.
 * Flows need one only at an MCP server's provider, which is trusted with fewer places. */
#pragma once

#include "services/token-broker/vault.h"

#define BROKER_THREADS 256

struct places *places_new(struct arena *arena, const struct config *config);

/* Holds a place until the end of the request, or refuses at once with a 503. */
const struct error *places_take(const struct vault *vault) MUST_CHECK;
