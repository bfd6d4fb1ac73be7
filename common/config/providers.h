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

/* Before the name of a backend, that of its own provider. No configured name has a dot. */
#define UPSTREAM_PROVIDER_PREFIX "mcp."

struct provider {
    const char *name;
    const char *title;
    struct oauth_client client;
    const struct user_source *tied_to; /* may be NULL */
    const char *subject_claim;
    int recheck_seconds;

    /* The rest is for the provider that a backend with auth.oauth has to itself. The lock says
     * where its server is, so under CONFIG_FOR_LOCK its client has only what the config says. */
    const struct backend *backend; /* NULL for one under `providers` */
    bool has_client_document;      /* which the gateway serves, at the client's id */
    struct {
        const char *url; /* NULL unless the broker must register the client, which has no id here */
        const char *auth_method;
        bool may_be_public;
    } registration;
};

/* The name of the preset that suits an issuer, or NULL if its URL gives no sign, as on most custom
 * domains. It also knows the URLs that people mistake for an issuer, so that the preset's own check
 * can say what to write. */
const char *preset_for_issuer(struct arena *arena, const char *issuer);
