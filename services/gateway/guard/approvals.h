/* Calls that wait for the user's word. Only the verifier's page can give it: nothing here reads
 * anything that a client sends but the call itself. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/tools/call.h"

extern const struct error failure_approval_denied;

const struct error *approvals_start(struct service *service, struct arena *arena,
                                    struct gateway *gateway);

/* A stage. Sets call->approval_id, or fails with the link. If the user is at that link already, it
 * waits for them, and then fails with failure_call_again. */
const struct error *approvals_require(struct call *call);

/* Uses up call->approval_id, inside the transaction that records the call's intent. */
const struct error *approvals_spend(struct call *call, struct db *db);

/* For a call that an upstream has answered with a question: its approval serves the next round. */
const struct error *approvals_give_back(struct call *call) MUST_CHECK;

/* After any call. Remembers a read from an untrusted backend, before the model gets it. */
const struct error *approvals_note_untrusted(struct call *call, const struct error *error);

/* What waits for the user, newest first: [{id, url, client_name, tool, tenant, expires_at}].
 * The tenant is "" for none, and the time is RFC 3339. */
const struct error *approvals_list_pending(struct request *req, const char *user_id,
                                           const cJSON **out) MUST_CHECK;
