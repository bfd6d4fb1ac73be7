#pragma once

#include "services/gateway/mcp/message.h"

/* Runs a request, and sets its result. */
const struct error *mcp_dispatch(struct mcp_message *message) MUST_CHECK;

/* For a notification or a response, which gets no answer. */
const struct error *mcp_accept(struct mcp_message *m) MUST_CHECK;
