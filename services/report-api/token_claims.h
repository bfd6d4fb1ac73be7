/* Where an issuer's access tokens name their user, client and scopes, and how they differ from its
 * other JWTs. Providers agree on none of this, so the environment says. */
#pragma once

#include "common/json/json.h"

struct token_claims {
    const char *subject;
    const char *client; /* NULL for client_id, or else azp */
    const char *required_scope;
    struct {
        const char *name, *value; /* NULL if access tokens have RFC 9068's typ */
    } mark;
};

const struct error *token_claims_from_env(struct arena *arena, const char *client_id,
                                          struct token_claims *out) MUST_CHECK;

/* ID and session tokens have the same issuer and keys. */
bool token_claims_mark_access(const struct token_claims *names, const cJSON *header,
                              const cJSON *claims);

/* NULL if the token names none. */
const char *token_claims_client(const struct token_claims *names, const cJSON *claims);

bool token_claims_have_scope(const struct token_claims *names, const cJSON *claims);
