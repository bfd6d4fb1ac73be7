/* A user's live connections, which pages call connected agents. */
#pragma once

#include "services/gateway/gateway.h"

/* For a browser session whose user has been erased. The verifier then signs them in afresh. */
extern const struct error error_unknown_user;

/* listed, documented or registered. */
const char *agents_client_origin(const struct config *config, const char *client_id);

/* Ends the least recently used of those beyond limits.connections_per_user. A failure is only
 * logged, since the new connection stands, and the next one makes up for it. */
void agents_make_room(struct request *req, const char *user_id, const char *new_connection_id);
