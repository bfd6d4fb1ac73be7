/* Streamable HTTP. A reply is JSON, or an event stream if anything comes before the answer. Only an
 * endpoint with upstreams has sessions and standing streams: see streams/stream.h. */
#pragma once

#include "common/http/request.h"

/* The Origin, the endpoint and the token, before anything else about the request. */
const struct error *mcp_guard(struct request *req);

const struct error *mcp_post(struct request *req);
const struct error *mcp_get(struct request *req);
const struct error *mcp_delete(struct request *req);
void mcp_render_error(struct request *req, const struct error *error);
