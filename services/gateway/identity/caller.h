/* Who is calling an MCP endpoint. All of it comes from a verified access token. */
#pragma once

#include "services/gateway/gateway.h"

#define ACCESS_TOKEN_PREFIX "tg_at_"

struct caller {
    const struct endpoint *endpoint;
    const char *connection_id;
    const char *user_id;
    const char *subject; /* at the user source */
    const char *claims;  /* of the sign-in, as JSON text; only those that the config names */
    const char *tenant;  /* these two are "" for none */
    const char *tenant_kind;
    const char *client_id;
    const char *scopes;
    bool chose_read_only; /* the person did, at consent */
    int64_t signed_in_at_ms;
    uint64_t ticket; /* of the credential cache, when the token was checked */
};

extern const struct error error_no_token;
extern const struct error error_invalid_token;
extern const struct error error_insufficient_scope;

const struct error *caller_authenticate(struct request *req, const struct endpoint *endpoint,
                                        struct caller *out) MUST_CHECK;

/* Checks the request's token again, if anything has been revoked since. */
const struct error *caller_confirm(struct request *req, const struct caller *caller) MUST_CHECK;

/* The value of a field that needs no profile, or NULL if the caller has none. */
const cJSON *caller_field(const struct caller *caller, struct arena *arena, struct field field);

/* The tenant that the caller's grants are for. A provider knows nothing of one that was picked. */
const char *caller_grant_tenant(const struct caller *caller);
