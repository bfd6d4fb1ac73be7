/* Flows that a user source's own verifier confirms. That is a server elsewhere, which may lose an
 * answer and ask again, and which hands the browser back afterwards. So such a flow leaves a
 * confirmation: what came of it, kept for as long again as a flow may last.
 *
 * To one source, another's flows and confirmations look exactly like missing ones. */
#pragma once

#include "common/http/request.h"

/* {flow_id, source, subject} -> {id}
 * A wrong subject destroys the flow. A repeat gets the same answer and changes nothing. */
const struct error *confirmations_create(struct request *req);

/* {id, source?} -> {id, user_id, subject, tenant, provider, endpoint, authorization?, outcome}
 * The outcome is pending, connected, denied, failed, user_mismatch or tenant_mismatch. */
const struct error *confirmations_show(struct request *req);
