/* How a request names a tenant, a user or a client. */
#pragma once

#include "services/gateway/admin/action.h"

struct named_tenant {
    const char *id;
    const struct endpoint *endpoint; /* one of those on which the id means this tenant */
};

/* From the path's `param`, and the query's `endpoint`, which may be left out if it cannot matter.
 * A tenant need not have been seen before. */
const struct error *names_tenant(struct action *action, const char *param,
                                 struct named_tenant *out) MUST_CHECK;

static inline struct audit_event names_tenant_event(struct named_tenant tenant, const char *action)
{
    return (struct audit_event){.action = action, .tenant = tenant.id, .endpoint = tenant.endpoint};
}

/* The path's `param` is the user's id, subject:SUBJECT or email:ADDRESS, and must fit just one. */
const struct error *names_user(struct action *action, const char *param,
                               const char **id) MUST_CHECK;

/* Refuses what could never be a client's id, above all the name that it gives itself. */
const struct error *names_check_client(struct action *action, const char *id) MUST_CHECK;
