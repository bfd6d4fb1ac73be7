/* Our side of OAuth and OpenID Connect, as a confidential client of someone else's server. */
#pragma once

#include "common/oidc/issuer.h"

struct oauth_client {
    struct issuer issuer;
    const char *id;
    struct secret secret;
    const char *redirect_uri;
    const char *const *scopes;
    const char *resource;          /* RFC 8707; may be NULL */
    const cJSON *authorize_params; /* may be NULL */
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

/* The server refused a code or refresh token for good. Every other failure is a 503. */
extern const struct error error_invalid_grant;
/* The 503 for another refusal of this one request, such as invalid_scope. It may never pass. */
extern const struct error error_request_refused;
/* The 503 for a request that the server may have acted on. */
extern const struct error error_answer_lost;

const struct error *oauth_begin(const struct documents *documents, struct arena *arena,
                                const struct oauth_client *client,
                                struct oauth_session *out) MUST_CHECK;

struct oauth_attempt oauth_attempt_new(struct arena *arena);
/* For sealing. */
cJSON *oauth_attempt_to_json(struct arena *arena, const struct oauth_attempt *attempt);
struct oauth_attempt oauth_attempt_from_json(const cJSON *json);

/* Where to send the browser. `prompt` may be NULL. */
const char *oauth_authorize_url(const struct oauth_session *session,
                                const struct oauth_attempt *attempt, const char *prompt);

const struct error *oauth_redeem_code(const struct oauth_session *session,
                                      const struct oauth_attempt *attempt, struct secret code,
                                      struct oauth_tokens *out) MUST_CHECK;
const struct error *oauth_refresh(const struct oauth_session *session, struct secret refresh_token,
                                  struct oauth_tokens *out) MUST_CHECK;

/* RFC 7662. The caller must look at "active". */
const struct error *oauth_introspect(const struct oauth_session *session, struct secret token,
                                     const cJSON **out) MUST_CHECK;

/* OpenID Connect Core, section 3.1.3.7. Refuses with error_bad_jwt. */
const struct error *oauth_verify_id_token(const struct oauth_session *session,
                                          const struct oauth_attempt *attempt,
                                          struct secret id_token, const cJSON **claims) MUST_CHECK;

/* Whose tokens these are. Refuses with error_bad_jwt. */
const struct error *oauth_identify(const struct oauth_session *session,
                                   const struct oauth_attempt *attempt,
                                   const struct oauth_tokens *tokens,
                                   const cJSON **claims) MUST_CHECK;

/* A claim that identifies someone or something: text or a number, of 1 to 255 bytes. Else NULL. */
const char *oauth_identifier_claim(const cJSON *claims, const char *name);

/* An error code from a server or a callback, if it is plain enough to log; otherwise "unreadable".
 */
const char *oauth_loggable_error(const char *code);
