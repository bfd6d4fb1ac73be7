/* A reply to a client as server-sent events. The first one turns the reply into a stream. */
#pragma once

#include "services/gateway/mcp/message.h"

#define EVENT_FORMAT "event: message\ndata: %s\n\n"

/* Whether anything but the answer may be sent for this message. */
bool events_are_welcome(const struct mcp_message *m);

/* All three are false once the client has gone. `scratch` may be freed afterwards. */
bool events_send(struct request *req, struct arena *scratch, const cJSON *message);
bool events_send_text(struct request *req, struct arena *scratch, const char *json);
bool events_keep_alive(struct request *req);
