/* prompts/get, resources/read and completion/complete. Their results cannot say that they failed,
 * so a failure is a JSON-RPC error. */
#pragma once

#include "services/gateway/mcp/message.h"
#include "services/gateway/tools/call.h"

const struct error *mcp_get_prompt(struct mcp_message *m);
const struct error *mcp_read_resource(struct mcp_message *m);
const struct error *mcp_complete(struct mcp_message *m);

/* The error for the client, given what the pipeline returned. NULL if the call has not failed. */
const struct error *mcp_item_error(struct mcp_message *m, const struct call *call,
                                   const struct error *returned) MUST_CHECK;
