/* In the modern era a request may end with a question, and be repeated with the answer. The
 * question is ours, when the person must open a link, or an upstream's. */
#pragma once

#include "services/gateway/mcp/message.h"
#include "services/gateway/tools/call.h"

/* In the order in which a call meets them. Each is offered once, and after that comes as text. */
enum link_kind {
    LINK_NONE,
    LINK_GRANT,
    LINK_APPROVAL,
};

struct rounds {
    enum link_kind offered;
};

/* Before the pipeline: tells the call what an earlier round left. Refuses another request's state.
 */
const struct error *rounds_read(const struct mcp_message *m, struct call *call,
                                struct rounds *out) MUST_CHECK;

/* After it: the result that asks for another round, or NULL if the call has come to its end. */
cJSON *rounds_ask(const struct mcp_message *m, const struct call *call,
                  const struct rounds *rounds);

/* Also after it: the error for a modern client that lacks what an upstream's question needs. */
const struct error *rounds_check_capabilities(struct mcp_message *m,
                                              const struct call *call) MUST_CHECK;
