/* A user's audit events, cut down to what they may see: no detail, such as an admin's reason. */
#pragma once

#include "services/gateway/gateway.h"

/* [{action, outcome, actor?, time, client_name?, tenant?, provider?, tool?, arguments?}], the
 * newest first. `arguments` is JSON text, which may be cut, and only if the audit log keeps them.
 */
const struct error *activity_list(struct request *req, const char *user_id,
                                  const cJSON **out) MUST_CHECK;
