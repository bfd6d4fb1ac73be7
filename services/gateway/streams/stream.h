/* A client's standing stream: a modern subscriptions/listen, or a legacy session's GET. */
#pragma once

#include "services/gateway/mcp/message.h"

/* Both fail only before the reply has begun, and otherwise return when the stream is to end. */

/* `lists` is a set as in offers.h, and `resources` are as in struct wishes. */
const struct error *stream_hold_modern(const struct mcp_message *m, unsigned lists,
                                       const cJSON *resources,
                                       const cJSON *acknowledged) MUST_CHECK;

/* Follows the session's wishes. A later stream for the same session ends this one. */
const struct error *stream_hold_legacy(const struct mcp_message *m) MUST_CHECK;
