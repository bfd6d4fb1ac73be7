/* The services that use Postgres. Each logs in with a role of its own. */
#pragma once

#include "common/base/error.h"

#define OWNER_URL_VARIABLE "TENANTGATE_DATABASE_URL"

struct role {
    const char *service; /* its folder under services/ */
    const char *url_variable;
    const char *suffix; /* of the role's name, as `tenantgate keys` makes it */
    const char *schema;
    const char *schema_service; /* whose folder holds the schema's migrations */
};

/* Ends with {0}. */
extern const struct role roles[];

/* Refuses a password with a bare @ or /. libpq would take a part of it for the host or the port,
 * and quote that in its errors. */
const struct error *database_url_read(struct arena *arena, const char *variable,
                                      const char **out) MUST_CHECK;

/* One setting of a Postgres URL, such as "user". Refuses a URL that lacks it. */
const struct error *database_url_part(struct arena *arena, const char *variable,
                                      const char *keyword, const char **out) MUST_CHECK;

/* Whether a server takes connections at the URL, whatever it thinks of the login. */
bool database_answers(const char *url);
