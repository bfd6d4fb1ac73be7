/* MCP clients, in the three ways that they become known. */
#pragma once

#include "services/gateway/gateway.h"

#define REGISTERED_CLIENT_PREFIX "tg_ci_"

enum client_origin {
    CLIENT_LISTED,     /* in the config */
    CLIENT_DOCUMENTED, /* its id is the URL of its metadata */
    CLIENT_REGISTERED, /* RFC 7591 */
};

enum client_purpose {
    CLIENT_TO_CONNECT,  /* it asks for a new connection */
    CLIENT_TO_CONTINUE, /* it presents a code or a token */
};

struct client {
    const char *id;
    const char *name;
    const char *const *redirect_uris;
    bool gets_refresh_tokens;
    bool is_stranger; /* nobody has consented to it yet */

    bool may_be_public;
    const char *secret_digest; /* these three may be NULL */
    const char *keys_url;
    const cJSON *keys;
};

enum client_origin client_origin(const struct config *config, const char *id);
/* listed, documented or registered. */
const char *client_origin_name(const struct config *config, const char *id);

/* Whether the operator has taken it off the list, or stopped accepting its kind. */
bool client_is_banished(const struct config *config, const char *id);

/* Refuses with oauth_invalid_client, or with a 503 if a document cannot be had right now. */
const struct error *clients_find(struct request *req, const char *id, enum client_purpose purpose,
                                 struct client *out) MUST_CHECK;

/* For start-up. */
const struct error *clients_check_listed(const struct config *config) MUST_CHECK;
