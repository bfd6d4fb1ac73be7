/* Listing and revoking connections: a tenant's, a user's, or one. */
#pragma once

#include "services/gateway/admin/action.h"

const struct error *admin_list_tenant_connections(struct request *req);
const struct error *admin_list_user_connections(struct request *req);
const struct error *admin_revoke_tenant_connections(struct request *req);
/* Under a tenant's path, another tenant's connection looks like a missing one. */
const struct error *admin_revoke_connection(struct request *req);

/* Whose the connection is, as an event that lacks only its action. */
const struct error *connections_describe(struct action *action, const char *id,
                                         struct audit_event *out) MUST_CHECK;

/* Within the action's transaction, with an event for each. */
const struct error *connections_revoke_of_user(struct action *action, const char *user_id,
                                               int64_t *count) MUST_CHECK;
