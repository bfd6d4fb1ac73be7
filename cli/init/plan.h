/* What `tenantgate init` is to write: its flags, checked, with the gaps filled from the OpenAPI
 * file. */
#pragma once

#include "cli/commands.h"
#include "common/http/url.h"
#include "common/json/json.h"

struct location {
    const char *text;
    struct url url;
};

struct plan {
    struct arena *arena;
    const char *name;
    const char *openapi; /* a URL, or a path from the current folder */
    struct location issuer, api, site;
    int port;           /* of the front door, on this machine */
    const char *preset; /* may be NULL */
    const char *auth;   /* token, assertion, secret or none */
    const char *secret_header;
    bool writes;

    /* Each may be NULL. */
    const char *tenant_claim;
    const char *bound_parameter;
    const char *unbound_parameter; /* it looks like the tenant, and is left to the model */

    cJSON *warnings; /* an array of text */
};

const struct error *plan_make(struct arena *arena, const struct options *options,
                              struct plan *out) MUST_CHECK;

void plan_warn(const struct plan *plan, const char *format, ...) PRINTF_LIKE(2);

/* Whether the API gets the same credential for every user, so that only binds keep them apart. */
bool plan_hides_user(const struct plan *plan);

/* What the templates are filled from. */
cJSON *plan_values(const struct plan *plan);
