/* A legacy client says what it can do only in `initialize`. Where an upstream may need to know,
 * that is sealed into Mcp-Session-Id, with a random name for the session, so any replica can read
 * it. It authenticates nothing, and never expires: some clients do not recover from being told so.
 */
#pragma once

#include "services/gateway/mcp/message.h"

/* Whether the endpoint has an upstream. No other gives sessions. */
bool session_is_offered(const struct endpoint *endpoint);

/* For `initialize`: adds the header to the reply. */
void session_begin(const struct mcp_message *m);

/* Sets the message's session and capabilities. One that is not this caller's counts as none. */
void session_read(struct mcp_message *m);

/* Forgets the session's wishes, which ends its stream, and ends its sessions with upstreams. */
const struct error *session_end(const struct mcp_message *m) MUST_CHECK;
