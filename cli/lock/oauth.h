/* Pins where an MCP server's users sign in, so that it cannot later send them elsewhere. */
#pragma once

#include "cli/client/discovery.h"
#include "cli/lock/locker.h"

/* Finds the provider, with the scope to ask it for, and sets the backend's `oauth`. Unless the
 * options allow it, the old lock's provider may not move, nor its scopes grow. */
const struct error *lock_oauth(const struct locker *l, struct locked_backend *backend,
                               const struct remote *remote, struct challenge challenge,
                               struct discovery *out) MUST_CHECK;
