/* For a method that must know what its caller may see, but runs no tool. */
#pragma once

#include "services/gateway/mcp/message.h"
#include "services/gateway/tools/call.h"

struct call bare_call_for(const struct mcp_message *message);

/* Its failure as the method's error. */
const struct error *bare_call_refuse(struct mcp_message *message, const struct call *call);
