/* From an MCP server's 401 to its authorization server. */
#pragma once

#include "cli/client/challenge.h"
#include "cli/client/remote.h"

struct discovery {
    const char *resource_metadata_url;
    const char *resource;
    const char *scope; /* what to ask for; may be NULL */
    const char *issuer;

    const char *server_metadata_url;
    const cJSON *server_metadata;
    const char *authorization_endpoint;
    const char *token_endpoint;
    const char *registration_endpoint; /* this and the next may be NULL */
    const char *revocation_endpoint;
    bool sends_iss;
};

/* RFC 9728. Fills the first group of members. */
const struct error *discover_resource(const struct remote *remote, struct challenge challenge,
                                      struct discovery *out) MUST_CHECK;

/* RFC 8414, for the issuer that discover_resource found. Fills the rest. */
const struct error *discover_server(const struct remote *remote, struct discovery *out) MUST_CHECK;
