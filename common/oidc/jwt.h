/* Checks JWTs that others signed. cjose does the cryptography; since it would trust the token's own
 * `alg`, the algorithm, the key and the claims are all decided here. */
#pragma once

#include "common/oidc/documents.h"

#define JWT_LEEWAY_SECONDS 30

/* A 401 whose cause says which check failed. Failing to get the keys is a 503 instead. */
extern const struct error error_bad_jwt;

struct jwt {
    struct secret compact;
    const cJSON *header;
    const cJSON *claims; /* not to be believed before jwt_verify */
};

struct jwt_rules {
    const char *issuer;
    const char *issuer_alias;     /* a second spelling; may be NULL */
    const char *const *audiences; /* one of them must be named; NULL to leave `aud` unchecked */

    const cJSON *keys; /* a JWK set, or else where to get one: */
    const struct documents *documents;
    const char *keys_url;
    /* An unknown key makes us fetch the set again, for rotation. Unless the token came straight
     * from the issuer, a fetch that does not find it is not repeated for a few seconds. */
    bool came_from_issuer;
};

/* Three parts, of which the first two are JSON objects, in at most 16 KiB. */
const struct error *jwt_parse(struct arena *arena, struct secret compact,
                              struct jwt *out) MUST_CHECK;

/* The signature (RSA or ECDSA only), `iss`, `aud`, `exp` (required) and `nbf`. */
const struct error *jwt_verify(struct arena *arena, const struct jwt *jwt,
                               const struct jwt_rules *rules) MUST_CHECK;

bool jwt_has_audience(const cJSON *claims, const char *audience);

/* The names of the accepted algorithms. */
const char *const *jwt_algorithms(void);
