#pragma once

#include "common/config/config.h"
#include "common/http/peer.h"
#include "common/http/router.h"

struct verifier {
    const struct config *config;
    const struct keyring *cookie_keys;
    struct documents documents;
    struct peer gateway;
    struct peer broker;
    const struct app_key *app_keys;
    int wait_places; /* how many requests may wait for a confirmation's outcome */
};

extern const struct route verifier_routes[];
extern const struct route account_page_routes[];
extern const struct route approval_page_routes[];
void verifier_render_error(struct request *req, const struct error *error);

static inline const struct verifier *verifier_of(const struct request *req)
{
    return req->app;
}
