/* OAuth as a native app speaks it to an MCP server's authorization server. */
#pragma once

#include "cli/client/discovery.h"

#define LOGIN_WAIT_SECONDS 300

/* A sign-in. It keeps its endpoints, so that the MCP server cannot later redirect its tokens. */
struct login {
    const char *resource;
    const char *scope; /* may be NULL */
    const char *token_endpoint;
    const char *revocation_endpoint; /* may be NULL */
    const char *client_id;
    struct secret client_secret; /* only if registration insisted on one */
    bool sends_secret_in_body;
    struct secret access_token;
    struct secret refresh_token; /* may be missing */
    int64_t expires_at;          /* 0 if the server did not say */
};

struct login_settings {
    const char *client_id; /* NULL to register */
    int port;              /* of the redirect; 0 for a free one */
    const char *prompt;    /* may be NULL */
    /* Gets the person to this URL. NULL if there is nobody to ask. */
    void (*visit)(struct arena *arena, const char *url);
};

/* A refusal by the person or the server is error_not_signed_in, here and in login_refresh. */
const struct error *login_in_browser(const struct remote *remote, const struct discovery *server,
                                     const struct login_settings *settings,
                                     struct login *out) MUST_CHECK;
const struct error *login_refresh(const struct remote *remote, struct login *login) MUST_CHECK;

/* RFC 7009. */
const struct error *login_revoke(const struct remote *remote, const struct login *login) MUST_CHECK;
