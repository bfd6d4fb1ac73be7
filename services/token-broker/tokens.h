/* Hands out delegated access tokens, refreshing them when due: one refresh at a time for each
 * grant, across all replicas, since a rotated refresh token dies on its second use. */
#pragma once

#include "common/config/config.h"
#include "common/http/request.h"

/* {user_id, tenant, endpoint, provider, resource?, rejected_version?} ->
 * {refused_at_ms, and if there is a usable grant: access_token, version, usable_ms, and is_fresh
 * if it was refreshed while this request waited} */
const struct error *tokens_fetch(struct request *req);

/* {user_id, tenant, endpoint, provider} -> {connected, refused_at_ms} */
const struct error *tokens_check_grant(struct request *req);

void tokens_declare_metrics(const struct provider *provider);
