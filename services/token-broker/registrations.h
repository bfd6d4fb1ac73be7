/* The clients that we register at MCP servers (RFC 7591): one for each backend, shared by all
 * replicas and users. Replacing one makes all of its users connect again, so that takes the
 * server's own word, in answer to a request in which no user has a part. */
#pragma once

#include "services/token-broker/broker.h"
#include "services/token-broker/reseal.h"

/* config_provider, with the client that is registered for it now. Until there is one, its id is
 * "", which no grant fits. */
const struct error *registrations_find(const struct broker *broker, struct db *db, const char *name,
                                       const struct provider **out) MUST_CHECK;

/* Registers a client if the provider needs one, or if its server has forgotten the last, and
 * updates *provider. However often this is called, the server is asked at most every 30 seconds. */
const struct error *registrations_review(const struct broker *broker, struct db *db,
                                         const struct provider **provider) MUST_CHECK;

extern const struct sealed_table registrations_table;

/* Those that nobody has needed for a month, as after a change of the config. */
#define REGISTRATIONS_SWEEP                                                           \
    SWEEP_WHERE("broker.registrations",                                               \
                "due_at < now() - interval '30 days' AND NOT EXISTS (SELECT FROM"     \
                " broker.grants AS held WHERE held.provider = registrations.provider" \
                " AND held.client_id = registrations.client_id)")
