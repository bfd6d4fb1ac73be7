/* Decides whether a bearer token is an access token that the issuer gave to this API's client. */
#pragma once

#include "common/base/error.h"
#include "common/crypto/secret.h"

extern const struct error error_unauthenticated;    /* 401 */
extern const struct error error_oauth_grant_denied; /* 403: valid, but not for this */

struct access_tokens;

const struct error *access_tokens_from_env(struct arena *arena,
                                           const struct access_tokens **out) MUST_CHECK;

/* The one that a token must have. */
const char *access_tokens_scope(const struct access_tokens *tokens);

/* Gives the token's subject. When the issuer cannot be asked, the error is a 503 and never a 401,
 * which would make the caller throw a good token away. */
const struct error *access_token_check(const struct access_tokens *tokens, struct arena *arena,
                                       struct secret token, const char **subject) MUST_CHECK;
