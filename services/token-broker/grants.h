/* A user's grants as things to list and to take away. No reply here holds a token. */
#pragma once

#include "common/http/request.h"

/* {user_id} -> {grants: [{id, provider, tenant, tenant_claim, scopes, created_at_ms}]}, the newest
 * 100. */
const struct error *grants_list(struct request *req);

/* Both delete tokens, and any flow that would bring them back. They reply with
 * {grants: [{provider, tenant, tenant_claim, revocation?}]} for what was there. `revocation` is for
 * revocations_attempt, and is missing if no provider can be asked. */

/* {user_id, id} */
const struct error *grants_disconnect(struct request *req);
/* {user_id, for_good?}. Links and confirmations go too. After for_good, no new grant is stored. */
const struct error *grants_erase(struct request *req);
