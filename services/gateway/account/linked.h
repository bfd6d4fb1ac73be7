/* A user's grants, which pages call linked accounts. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/tools/call.h"

/* Deletes them all, with their links and flows, and revokes each at its provider. */
const struct error *linked_revoke_all(struct request *req, const char *user_id);
