/* The OAuth servers in the config: those that sign people in, and those that issue tokens. */
#pragma once

#include "common/oidc/client.h"

struct user_source {
    const char *name;
    struct oauth_client client;
    const char *subject_claim;
    struct {
        const char *url; /* NULL unless the company's own app confirms who finished a flow */
        struct secret key;
    } verifier;
};

struct provider {
    const char *name;
    const char *title;
    struct oauth_client client;
    const struct user_source *tied_to; /* may be NULL */
    const char *subject_claim;
    int recheck_seconds;
};

/* The name of the preset that suits an issuer, or NULL if its URL gives no sign, as on most custom
 * domains. It also knows the URLs that people mistake for an issuer, so that the preset's own check
 * can say what to write. */
const char *preset_for_issuer(struct arena *arena, const char *issuer);
