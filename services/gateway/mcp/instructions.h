#pragma once

#include "services/gateway/mcp/message.h"

/* The endpoint's own instructions, then the locked ones of each upstream of which the caller can
 * see something. NULL if there are none. It lowers *ttl_ms to the time for which they hold. */
const char *mcp_instructions(const struct mcp_message *m, int64_t *ttl_ms);
