#pragma once

#include "common/config/config.h"
#include "common/crypto/keyring.h"
#include "common/http/router.h"
#include "common/store/db.h"

struct broker {
    const struct config *config;
    struct db_pool *pool;
    struct documents documents;
    struct leases *leases;
    struct places *places;             /* these two by broker_index_of */
    struct http_client **guarded_http; /* see sessions.h */
    const struct keyring *vault_keys;
    const struct keyring *gateway_key;
    const struct keyring *verifier_key;
};

static inline const struct broker *broker_of(const struct request *req)
{
    return req->app;
}

static inline struct db database_for(const struct request *req)
{
    return (struct db){.pool = broker_of(req)->pool, .arena = req->arena};
}

/* By its name, since it may be a copy with a registered client. */
static inline size_t broker_index_of(const struct broker *broker, const struct provider *provider)
{
    return (size_t)(config_provider(broker->config, provider->name) - broker->config->providers);
}

extern const struct route broker_routes[];
