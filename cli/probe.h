/* The first steps of an MCP client that has no token: the 401, then both discovery documents. */
#pragma once

#include "cli/client/discovery.h"

/* `via` is an origin to send the requests to instead, or NULL. Either way they go to one origin,
 * since a gateway is its own authorization server. */
const struct error *probe_open(struct arena *arena, const char *url, const char *via,
                               struct remote *out) MUST_CHECK;
const struct error *probe_run(const struct remote *remote, struct discovery *out) MUST_CHECK;
