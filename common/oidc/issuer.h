/* An OAuth server, and where its endpoints are: from its discovery document, or as we were told. */
#pragma once

#include "common/oidc/documents.h"

struct issuer {
    const char *url;
    const char *internal_url; /* where we reach it, if not at `url`; may be NULL */
    const char *alias;        /* a second spelling in its ID tokens; may be NULL */

    /* For plain OAuth 2, which has no discovery, keys or ID tokens. All NULL otherwise. */
    const char *authorize_url;
    const char *token_url;
    const char *userinfo_url; /* this and the next may be NULL */
    const char *revocation_url;

    bool sends_iss; /* whatever discovery says */
};

struct issuer_metadata {
    const char *authorization_endpoint; /* for the browser */
    /* For us, so under the internal URL if there is one. */
    const char *token_endpoint;
    const char *jwks_uri;               /* NULL for a plain server */
    const char *userinfo_endpoint;      /* only for a plain server, and may be NULL */
    const char *introspection_endpoint; /* this and the next may be NULL */
    const char *revocation_endpoint;

    bool sends_iss;            /* RFC 9207 */
    bool wants_secret_in_body; /* it does not offer HTTP Basic */
};

bool issuer_is_plain(const struct issuer *issuer);

/* Asks nobody about a plain server. */
const struct error *issuer_discover(const struct documents *documents, struct arena *arena,
                                    const struct issuer *issuer,
                                    struct issuer_metadata *out) MUST_CHECK;

/* Whether a callback's `iss`, or its absence, fits this issuer. Where a server sends none, mix-up
 * is prevented by the redirect URI, which no two clients share (RFC 9700, section 4.4.2.2). */
bool issuer_sent_callback(const struct issuer *issuer, const struct issuer_metadata *metadata,
                          const char *iss);
