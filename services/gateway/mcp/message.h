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

/* If a modern message calls this tool by name, its Mcp-Param-* headers must repeat the arguments
 * that the tool's schema marks. `message` may be NULL. */
const struct error *mcp_message_check_mirror(const struct mcp_message *message,
                                             const cJSON *definition) MUST_CHECK;
