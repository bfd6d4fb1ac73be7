/* Our side of OAuth and OpenID Connect, as a client of someone else's server. */
#pragma once

#include "common/oidc/issuer.h"

enum oauth_client_auth {
    OAUTH_AUTH_AS_OFFERED, /* HTTP Basic, unless discovery offers only the body */
    OAUTH_AUTH_BASIC,
    OAUTH_AUTH_BODY,
};

/* Where a server departs from the specifications. Zero and NULL stand for what they say. */
struct oauth_dialect {
    enum oauth_client_auth client_auth;
    const char *scope_param;
    const char *scope_delimiter;
    const char *switch_prompt; /* the `prompt` that lets someone use another account */
    const char *token_path;    /* where in a reply the tokens are */
    const char *userinfo_path; /* where in a reply the claims are */
    const char *const *invalid_grant_errors; /* its own names for invalid_grant */
    bool empty_400_is_invalid_grant;
    bool without_pkce;
    bool without_consent_prompt; /* for offline_access */
};

struct oauth_client {
    struct issuer issuer;
    const char *id;
    struct secret secret; /* a public client has none, and OAUTH_AUTH_BODY */
    const char *redirect_uri;
    const char *const *scopes;
    const char *resource;          /* RFC 8707; may be NULL */
    const cJSON *authorize_params; /* this and the next may be NULL */
    const cJSON *token_params;
    struct oauth_dialect dialect;
};

/* A client, and its server's endpoints, for the length of one request. */
struct oauth_session {
    struct arena *arena;
    struct http_client *http;
    const struct documents *documents;
    const struct oauth_client *client;
    struct issuer_metadata server;
};

/* What ties one trip through the browser together. The caller keeps it until the callback. */
struct oauth_attempt {
    struct secret state;
    struct secret nonce;
    struct secret code_verifier;
};

struct oauth_tokens {
    struct secret access_token;
    struct secret refresh_token; /* this and the next may be missing */
    struct secret id_token;
    int64_t expires_in; /* 0 if the server did not say */
};

struct oauth_registration {
    const char *id;
    struct secret secret;    /* missing if the method is "none" */
    const char *auth_method; /* a token_endpoint_auth_method */
    int64_t expires_at;      /* of the secret, in Unix time; 0 for never */
};

/* The server refused a code or refresh token for good. Every other failure is a 503. */
extern const struct error error_invalid_grant;
/* The 503 for another refusal of this one request, such as invalid_scope. It may never pass. */
extern const struct error error_request_refused;
/* The 503 for a refusal of our client id or secret. */
extern const struct error error_client_refused;
/* The 503 for a request that the server may have acted on. */
extern const struct error error_answer_lost;

const struct error *oauth_begin(const struct documents *documents, struct arena *arena,
                                const struct oauth_client *client,
                                struct oauth_session *out) MUST_CHECK;

struct oauth_attempt oauth_attempt_new(struct arena *arena);
/* For sealing. */
cJSON *oauth_attempt_to_json(struct arena *arena, const struct oauth_attempt *attempt);
struct oauth_attempt oauth_attempt_from_json(const cJSON *json);

/* Likewise, the access and refresh tokens. Parsing is false for NULL. */
const char *oauth_tokens_print(struct arena *arena, const struct oauth_tokens *tokens);
bool oauth_tokens_parse(struct arena *arena, const char *text, struct oauth_tokens *out) MUST_CHECK;

/* Where to send the browser. `prompt` may be NULL; "login" is put as this server spells it. */
const char *oauth_authorize_url(const struct oauth_session *session,
                                const struct oauth_attempt *attempt, const char *prompt);

const struct error *oauth_redeem_code(const struct oauth_session *session,
                                      const struct oauth_attempt *attempt, struct secret code,
                                      struct oauth_tokens *out) MUST_CHECK;
const struct error *oauth_refresh(const struct oauth_session *session, struct secret refresh_token,
                                  struct oauth_tokens *out) MUST_CHECK;

/* Tries the client's id and secret with no user, by redeeming a made-up code. A server that refuses
 * them gives error_client_refused. Some look at the code first and so refuse a wrong secret no
 * differently: then there is no error, but *is_proven is false. */
const struct error *oauth_check_client(const struct oauth_session *session,
                                       bool *is_proven) MUST_CHECK;

/* RFC 7591. Of the session, this uses only the way to the server. */
const struct error *oauth_register(const struct oauth_session *session, const char *url,
                                   const cJSON *metadata,
                                   struct oauth_registration *out) MUST_CHECK;
enum oauth_client_auth oauth_auth_for(const char *method);

/* Whether the server answers a made-up code with invalid_client, and in just that word. */
bool oauth_client_is_unknown(const struct oauth_session *session);

/* RFC 7662. The caller must look at "active". */
const struct error *oauth_introspect(const struct oauth_session *session, struct secret token,
                                     const cJSON **out) MUST_CHECK;

/* RFC 7009, for a server with a revocation endpoint. `type` is refresh_token or access_token. A
 * token that was dead already counts as revoked. error_request_refused if the server will not
 * revoke this one, as most will not a JWT. */
const struct error *oauth_revoke(const struct oauth_session *session, struct secret token,
                                 const char *type) MUST_CHECK;

/* OpenID Connect Core, section 3.1.3.7. Refuses with error_bad_jwt. */
const struct error *oauth_verify_id_token(const struct oauth_session *session,
                                          const struct oauth_attempt *attempt,
                                          struct secret id_token, const cJSON **claims) MUST_CHECK;

/* What a plain server says of a token's owner. error_invalid_grant if it refuses the token. */
const struct error *oauth_ask_userinfo(const struct oauth_session *session,
                                       struct secret access_token, const cJSON **claims) MUST_CHECK;

/* Whose tokens these are, by the ID token or a plain server's userinfo. Only for tokens that have
 * just come from oauth_redeem_code. Refuses with error_bad_jwt. */
const struct error *oauth_identify(const struct oauth_session *session,
                                   const struct oauth_attempt *attempt,
                                   const struct oauth_tokens *tokens,
                                   const cJSON **claims) MUST_CHECK;

/* A claim that identifies someone or something: text or a number, of 1 to 255 bytes, that no
 * <name>_verified denies. Else NULL. */
const char *oauth_identifier_claim(const cJSON *claims, const char *name);

/* An error code from a server or a callback, if it is plain enough to log; otherwise "unreadable".
 */
const char *oauth_loggable_error(const char *code);
