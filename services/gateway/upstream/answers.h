/* In the legacy era an upstream's request travels on a call's stream, and the client's answer comes
 * in a POST of its own, to any replica. So the id that the client is given holds, sealed, all that
 * is needed to deliver the answer. */
#pragma once

#include "services/gateway/mcp/message.h"
#include "services/gateway/upstream/link.h"

/* The id under which the client is asked what the upstream asked under `id`. */
const char *answers_address(const struct link *link, const cJSON *id);

/* Delivers m->response. One that answers nothing of this connection's is dropped. */
const struct error *answers_pass_back(struct mcp_message *m) MUST_CHECK;
