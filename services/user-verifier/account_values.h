/* The gateway's lists, as the values of pages/overview.html. */
#pragma once

#include "services/user-verifier/session.h"

#define ACCOUNT_DISCONNECT_AGENT "/account/agents/disconnect"
#define ACCOUNT_DISCONNECT_LINKED "/account/linked/disconnect"
#define ACCOUNT_DENY_APPROVAL "/account/approvals/deny"

/* Each takes one item of its list. */
typedef cJSON *account_values(struct request *req, const struct session *session,
                              const cJSON *item);

account_values account_agent_values;
account_values account_linked_values;
account_values account_approval_values;
account_values account_event_values;

/* What a form did: {done: agent, linked, deny, nothing or too_late, linked?: as the gateway gave}.
 */
const cJSON *account_result_values(struct request *req, const cJSON *result);
