/* A user's live connections, which pages call connected agents. */
#pragma once

#include "services/gateway/gateway.h"

/* For a browser session whose user has been erased. The verifier then signs them in afresh. */
extern const struct error error_unknown_user;

/* [{id, client_id, client_name, client_origin, redirect_uri, endpoint, tenant, may_write,
 * is_suspended, created_at_ms, used_at_ms}], the 100 most recently used. Of the two
 * URLs it has only the origin, and `used_at_ms` is 0 for never. */
const struct error *agents_list(struct request *req, const char *user_id,
                                const cJSON **out) MUST_CHECK;

/* Ends one, and revokes the grants that no other of the user's agents could use. Gives
 * {found, linked?}, where `linked` is as linked_revoke's outcomes, and is missing if the grants
 * could not be dealt with. Another user's agent is not found. */
const struct error *agents_disconnect(struct request *req, const char *user_id, const char *id,
                                      const cJSON **out) MUST_CHECK;

/* Ends the least recently used of those beyond limits.connections_per_user. A failure is only
 * logged, since the new connection stands, and the next one makes up for it. */
void agents_make_room(struct request *req, const char *user_id, const char *new_connection_id);
