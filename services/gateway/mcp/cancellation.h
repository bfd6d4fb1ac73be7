/* A legacy client cancels a request with a message of its own, which may reach another replica. */
#pragma once

#include "services/gateway/mcp/message.h"
#include "services/gateway/tools/call.h"

/* Takes notifications/cancelled. */
const struct error *mcp_cancel(struct mcp_message *m);

/* For a call that waits for an upstream, which asks about ten times a second. */
bool cancellation_has_come(struct call *call);
