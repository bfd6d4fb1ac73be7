/* Sessions with legacy upstreams. Each belongs to one connection and one session of its client, so
 * none is ever shared between users. They are kept in Postgres, so any replica carries one on. */
#pragma once

#include "common/mcp/client.h"
#include "common/store/sweep.h"
#include "services/gateway/tools/call.h"

#define SESSIONS_SWEEP SWEEP_EXPIRED("gateway.upstream_sessions")

/* Sets the server's revision and session, or leaves the revision NULL if the call has none yet. */
const struct error *sessions_find(const struct call *call, struct mcp_server *server) MUST_CHECK;

/* Stores the one that the server has just opened. If another call was first, that one is ended, and
 * the server is given the other's. */
const struct error *sessions_keep(const struct call *call, struct mcp_server *server) MUST_CHECK;

/* Drops the server's session, unless it has been replaced already. */
const struct error *sessions_forget(const struct call *call,
                                    const struct mcp_server *server) MUST_CHECK;
