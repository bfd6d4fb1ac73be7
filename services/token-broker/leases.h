/* The right to refresh a grant. A second refresh with the same token would make a provider that
 * rotates them revoke the grant, so a lease is long, and outlasts an outage of the database. Yet
 * its holder may die. So it renews the lease each second, and loses it to a request that can reach
 * the database and sees no renewal for a while. */
#pragma once

#include "services/token-broker/vault.h"

#define LEASE_RENEWAL_MS 1000
/* Longer than the holder may need to get a new connection after an outage: DATABASE_SECONDS. */
#define LEASE_SILENCE_MS 6000

/* Those that this replica holds. NULL when out of memory. */
struct leases *leases_new(struct arena *arena);

struct lease {
    struct lease *next;
    const char *user_id;
    const char *grant_id;
};

/* Keeps renewing a lease that vault_lease has won. `lease` must stay where it is until released. */
void leases_hold(const struct vault *vault, const struct grant *grant, struct lease *lease);
void leases_release(const struct vault *vault, struct lease *lease);

/* A task, whose context is the broker. */
const struct error *leases_renew(void *context, struct arena *arena) MUST_CHECK;

/* What one request has seen of another's lease. It starts as zeros. */
struct lease_watch {
    int64_t lease;
    int64_t silent_ms;
};

/* Notes the grant as read after a pause. Only pauses count, so a slow database ends no lease. */
void leases_watch(struct lease_watch *watch, const struct grant *grant, int pause_ms);

/* The lease that has gone silent, for vault_lease, or 0. */
int64_t leases_abandoned(const struct lease_watch *watch);
