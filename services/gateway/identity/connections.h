/* A connection is one user's consent to one client on one endpoint. This is how they end. */
#pragma once

#include "services/gateway/audit/audit.h"

/* For queries on connections `c` joined to their users `u`: the columns that connection_endpoint
 * reads, and the test for being alive. */
#define CONNECTION_TERMS \
    "c.endpoint, c.client_id, c.tenant, c.tenant_kind, u.issuer, u.subject_claim"
#define CONNECTION_IS_LIVE "(c.end_reason IS NULL AND c.expires_at > now())"

/* NULL if the endpoint or the client is gone, or the endpoint now has another user source or
 * kind of tenant. */
const struct endpoint *connection_endpoint(const struct config *config, const cJSON *terms);

/* `row` has the connection's id, its user_id and its terms. */
struct audit_event connection_event(const struct config *config, const cJSON *row,
                                    const char *action, const char *outcome);

/* Audits the use of an access token that was refused, if it is a revoked or misdirected one. */
void connection_note_refused_token(struct request *req, struct secret token);

/* A task's step, for a gateway. Expiry needs no action; this only puts it in the audit log. */
const struct error *connections_end_expired(void *context, struct arena *arena);

/* These are audited, and take effect here at once and on other replicas at their next poll. A
 * reason that ends in _by_client or _by_user says who acted. */
const struct error *connection_end(struct request *req, const char *connection_id,
                                   const char *reason) MUST_CHECK;
const struct error *connection_drop_access_token(struct request *req,
                                                 const char *digest) MUST_CHECK;

/* Ends the connections that rest on a grant which its provider has refused, unless the user has
 * signed in since, which shows that the provider still knows them. */
const struct error *connections_end_refused(struct request *req, const struct caller *caller,
                                            const struct provider *provider,
                                            int64_t refused_at_ms) MUST_CHECK;
