/* The outcome of a call, in MCP's words. */
#pragma once

#include "services/gateway/mcp/message.h"
#include "services/gateway/tools/call.h"

/* A CallToolResult: the call's failure if it has one, or else its result. */
cJSON *tool_result(struct arena *arena, const struct call *call);

/* The call's failure as a JSON-RPC error, where the protocol has no place for a tool's result. Its
 * message and data are the text and the structure that the result would have had. */
const struct error *tool_result_as_error(struct mcp_message *message,
                                         const struct call *call) NEVER_NULL;
