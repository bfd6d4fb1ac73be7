/* Short conversations with an MCP server, each of which ends by a deadline of clock_ms(). */
#pragma once

#include "common/mcp/exchange.h"

extern const struct error error_mcp_refused; /* 502: a JSON-RPC error, which it does not quote */

/* How a conversation ended, whether or not it failed. */
struct mcp_answer {
    const char *method;
    int status;
    const cJSON *result; /* one of these two, or neither */
    const cJSON *error;
    const char *session;
    size_t bytes;
};

/* Sends a request and waits for its response. Notifications are dropped, and the server's own
 * requests declined. */
const struct error *mcp_ask(const struct mcp_server *server, struct arena *arena,
                            struct mcp_request request, int64_t deadline_ms,
                            struct mcp_answer *out) MUST_CHECK;

/* Sends a notification or a response. */
const struct error *mcp_tell(const struct mcp_server *server, struct arena *arena,
                             const cJSON *message, int64_t deadline_ms) MUST_CHECK;

/* Answers a legacy server's request: a ping as it should be, and any other with `reason`. */
const struct error *mcp_decline(const struct mcp_server *server, struct arena *arena,
                                const cJSON *request, const char *reason,
                                int64_t deadline_ms) MUST_CHECK;

/* Sets the server's revision if it speaks the modern era. If it does not, that is no failure, and
 * there is no result. */
const struct error *mcp_discover(struct mcp_server *server, struct arena *arena,
                                 int64_t deadline_ms, struct mcp_answer *greeting) MUST_CHECK;

/* Opens a legacy session, and sets the server's revision and session. */
const struct error *mcp_initialize(struct mcp_server *server, struct arena *arena,
                                   int64_t deadline_ms, struct mcp_answer *greeting) MUST_CHECK;

/* One or else the other. */
const struct error *mcp_greet(struct mcp_server *server, struct arena *arena, int64_t deadline_ms,
                              struct mcp_answer *greeting) MUST_CHECK;

/* Ends any session, as a courtesy: servers end idle ones themselves. */
void mcp_part(struct mcp_server *server, struct arena *arena);
