/* A call that knows only its message: enough to ask what the caller may see, or to be aimed at a
 * tool or an item. */
#pragma once

#include "services/gateway/mcp/message.h"
#include "services/gateway/tools/call.h"

struct call bare_call_for(const struct mcp_message *message);

/* Its failure as the method's error. */
const struct error *bare_call_refuse(struct mcp_message *message, const struct call *call);
