/* What is held back because its upstream changed it. That holds on this replica at once, and on all
 * others by a row in Postgres, until an admin releases it or a lock with another pin takes over. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/gateway.h"
#include "services/gateway/upstream/drift_pins.h"

struct quarantines; /* of all upstreams */
struct quarantine;  /* of one */

const struct error *quarantines_start(struct service *service, struct arena *arena,
                                      const struct gateway *gateway,
                                      struct quarantines **out) MUST_CHECK;

/* Only during start-up. NULL when out of memory. */
struct quarantine *quarantine_new(struct quarantines *all, struct arena *arena,
                                  const struct backend *backend, const struct pins *pins);

/* Returns at once: a task stores and audits it, for as long as that takes. */
void quarantine_impose(struct quarantine *quarantine, const struct pinned *item,
                       const char *found_pin);

/* None of these takes a lock. */
bool quarantine_holds(const struct quarantine *quarantine, const struct pinned *item);
size_t quarantine_count(const struct quarantine *quarantine);
/* Moves after quarantine_holds() has changed for anything but instructions. */
uint64_t quarantine_generation(const struct quarantine *quarantine);
/* Moves when something is let out, which a check from before then does not vouch for. */
uint64_t quarantine_releases(const struct quarantine *quarantine);
