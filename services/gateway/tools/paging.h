/* A reply's next-page link becomes a token that the model can pass back. Only the link's query is
 * used, on the tool's own URL, so no link leads to another host, route or tenant. The token is
 * sealed to the connection and the first page's URL, so the model can neither read nor write one.
 */
#pragma once

#include "services/gateway/tools/call.h"

/* A stage. Given a token, it replaces the query of the request that was built. */
const struct error *paging_follow(struct call *call);

/* What to tell the model about the next page, or NULL if there is none. */
const cJSON *paging_describe_next(const struct call *call);
