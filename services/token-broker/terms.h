/* Links, flows and confirmations name a subject and a tenant, and their endpoint's config says what
 * those mean: org_id 7 is not team_id 7, and one issuer's "alice" is not another's. So each records
 * these terms, and is void under any others. */
#pragma once

#include "common/config/config.h"
#include "common/http/request.h"

/* Of the endpoint that `body` names, which vault_for_request has found. */
const char *terms_now(struct request *req, const cJSON *body);

/* Gives `if_changed` unless the endpoint of `row` still has its terms. `source` may be NULL. */
const struct error *terms_check(struct request *req, const cJSON *row,
                                const struct error *if_changed,
                                const struct user_source **source) MUST_CHECK;
