/* What it takes to be one of a tenant's named clients.
 *
 * A listed client, or one with a metadata document, is named by its id. A registered client picks
 * its own name, and gets a new id at each installation. What it cannot pick is who receives its
 * codes, so it also counts as named if every redirect URI that it registered is. */
#pragma once

#include "services/gateway/gateway.h"

#define NAMED_BY_REDIRECT "redirect_uri:"

/* `names` is an array of ids, and of URIs after NAMED_BY_REDIRECT. */
const struct error *controls_client_is_named(struct request *req, struct arena *arena,
                                             const char *client_id, const cJSON *names,
                                             bool *out) MUST_CHECK;
