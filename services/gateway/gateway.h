#pragma once

#include "common/config/config.h"
#include "common/http/peer.h"
#include "common/http/router.h"
#include "common/store/cache.h"
#include "common/store/db.h"

struct gateway {
    const struct config *config;
    const struct catalog *catalog;
    struct db_pool *pool;
    const struct keyring *keys;
    const struct signing_keys *signing_keys;
    const struct keyring *verifier_key;
    struct peer broker;
    size_t request_memory;

    struct http_client *backend_http;
    /* Behind the address guard. Clients that nobody has consented to get their own connections and
     * cache, so that they cannot crowd out the rest. */
    struct documents client_documents;
    struct documents stranger_documents;

    /* Verified tokens, owned by their connection, and delegated tokens, owned by their user. */
    struct cache *credentials;
    struct cache *profiles;
    struct cache *fetch_counters;
    struct revocations *revocations;
    struct uses *uses;

    /* Each guardrail's own state. */
    const struct keyring *admin_key; /* NULL if the admin API is off */
    struct audit *audit;
    struct controls *controls;
    struct hook_caller *hooks;
    struct watch *watch;
    struct isolation *isolation;

    /* For backends that are MCP servers. */
    struct cache *upstream_terms; /* their eras, and connections' sessions with them */
    struct drift *drift;
    struct signals *signals;
    struct stream_places *stream_places;
};

extern const struct route gateway_public_routes[];
extern const struct route gateway_internal_routes[];
/* These share the internal listener. */
extern const struct route account_routes[];
extern const struct route admin_routes[];
extern const struct route approval_routes[];
extern const struct route audit_routes[];
extern const struct route explain_routes[];

const struct error *verifier_only(struct request *req);
const struct error *admin_only(struct request *req);

static inline const struct gateway *gateway_of(const struct request *req)
{
    return req->app;
}

static inline const struct config *config_of(const struct request *req)
{
    return gateway_of(req)->config;
}

static inline const struct documents *documents_for(const struct request *req, bool is_stranger)
{
    return is_stranger ? &gateway_of(req)->stranger_documents : &gateway_of(req)->client_documents;
}

static inline struct db database_for(const struct request *req)
{
    return (struct db){.pool = gateway_of(req)->pool, .arena = req->arena};
}
