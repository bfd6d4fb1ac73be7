/* The state that both listeners share. */
#pragma once

#include "common/crypto/keyring.h"
#include "common/http/router.h"
#include "common/store/db.h"

struct report_api {
    const struct access_tokens *tokens;
    struct db_pool *pool;
    struct wakeup *wakeup; /* may be NULL */
    struct waiting *waiting;
    const struct bodies *bodies;
    const struct keyring *admin_key;     /* without one, the admin routes are not served */
    const struct clerk_keys *clerk_keys; /* may be NULL */
};

extern const struct route report_public_routes[]; /* openapi.yaml */
extern const struct route report_admin_routes[];  /* admin.openapi.yaml */

static inline const struct report_api *api_of(const struct request *req)
{
    return req->app;
}
