/* How each provider is reached. An MCP server supplied its own provider's URLs, so those pass the
 * address guard, each on an HTTP client of its own, with its own exceptions and cap on calls. */
#pragma once

#include "services/token-broker/broker.h"

const struct error *sessions_init(struct arena *arena, struct broker *broker) MUST_CHECK;

/* The broker's only way to oauth_begin. */
const struct error *sessions_begin(const struct broker *broker, struct arena *arena,
                                   const struct provider *provider,
                                   struct oauth_session *out) MUST_CHECK;
