/* Discovery. There is one issuer, public_url, for all endpoints: the oldest clients look only at
 * the root. */
#pragma once

#include "services/gateway/gateway.h"

const struct error *metadata_show_resource(struct request *req); /* RFC 9728 */
const struct error *metadata_show_server(struct request *req);   /* RFC 8414 */
const struct error *metadata_show_openid(struct request *req);
const struct error *metadata_show_keys(struct request *req);

/* The WWW-Authenticate value for a request to an MCP endpoint. `error` may be NULL. */
const char *metadata_challenge(struct request *req, const struct error *error);

/* What the config's well_known map holds, such as a directory's proof that the domain is yours. */
const struct error *metadata_show_configured(struct request *req);
