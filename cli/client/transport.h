/* One request of MCP's Streamable HTTP. It has a libcurl handle of its own, because http_send
 * gives no Mcp-Session-Id, and waits for the end of a stream that a server may keep open. Use it
 * only for a URL that the operator wrote. */
#pragma once

#include "common/crypto/secret.h"
#include "common/json/json.h"

#define MCP_MAX_REPLY_BYTES (16 * MIB)
#define MCP_JSON_LIMITS ((struct json_limits){.depth = 128, .values = 1000000})

struct mcp_request {
    const char *url;
    const cJSON *message; /* NULL makes it a DELETE */
    const cJSON *headers; /* an object of text */
    struct secret authorization;
    int timeout_seconds;
};

struct mcp_reply {
    int status;
    const char *challenge; /* these three may be NULL */
    const char *session;
    const cJSON *response; /* to that message; whatever else a stream holds is dropped */
};

/* Any HTTP status is a success. The request is sent at most once. */
const struct error *transport_send(struct arena *arena, const struct mcp_request *request,
                                   struct mcp_reply *out) MUST_CHECK;
