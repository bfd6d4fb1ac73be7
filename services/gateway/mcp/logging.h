/* Which of an upstream's log messages a client wants. */
#pragma once

#include "services/gateway/mcp/message.h"

/* logging/setLevel */
const struct error *mcp_set_log_level(struct mcp_message *m);

/* The lowest level that the request's client wants, or NULL for none. For a legacy client this may
 * ask the database, so wait until there is a message to judge. */
const char *logging_level(const struct mcp_message *m);

/* A legacy client that has chosen no level gets every message. */
const char *logging_legacy_level(const char *chosen);

bool logging_admits(const char *lowest, const char *level);
