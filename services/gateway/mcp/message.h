/* One JSON-RPC message from a client. It carries all that is needed to judge it, so any replica can
 * take it. */
#pragma once

#include "common/mcp/protocol.h"
#include "services/gateway/identity/caller.h"

struct mcp_message {
    struct request *req;
    const struct caller *caller;
    const cJSON *id; /* NULL if nothing is to be answered, or if it is unreadable */
    const char *method;
    const cJSON *params;
    const char *revision;
    bool is_modern;
    const cJSON *capabilities; /* the client's; NULL for a legacy one without a session */
    const char *session;       /* a legacy client's: see session.h. "" if it has none */
    const cJSON *response;     /* the whole message, if it answers an upstream's request */
    bool is_batched;
    int64_t deadline_ms; /* the same for all of a batch */

    /* The answer. */
    cJSON *result;
    size_t reply_bytes; /* what a backend sent for it, which may be far more than the result */
    const cJSON *error_data;
};

/* Fills in the first half. Whatever fails, a readable id is kept for the error. */
const struct error *mcp_message_read(struct mcp_message *message, const cJSON *json) MUST_CHECK;

/* Of a modern tools/call: each argument that the schema mirrors must equal its Mcp-Param-* header.
 */
const struct error *mcp_message_check_params(const struct mcp_message *message,
                                             const cJSON *schema) MUST_CHECK;

/* A list that is out of date does no harm, since each call is checked anew. */
#define MCP_CACHE_TTL_MS 60000

/* Says in a modern result for how long the client may keep it. */
void mcp_allow_caching(struct mcp_message *message, int64_t ttl_ms);
