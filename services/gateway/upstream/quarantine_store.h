/* The rows behind quarantine.h. `ids` is a JSON array, and `replica` names this process. */
#pragma once

#include "services/gateway/gateway.h"
#include "services/gateway/upstream/drift_pins.h"

#define QUARANTINE_ANNOUNCEMENT "quarantines" /* among revocations, whenever the table changes */
#define QUARANTINE_HOLD_SECONDS 30

struct change {
    const struct backend *backend;
    const struct pinned *item;
    const char *found_pin;
};

/* With its audit event, unless another replica was first. */
const struct error *quarantine_store_add(const struct gateway *gateway, struct db *db,
                                         const char *replica, struct change change) MUST_CHECK;

/* Each row has id, backend, kind, name and locked_pin. */
const struct error *quarantine_store_each(struct db *db, db_visitor *visit,
                                          void *context) MUST_CHECK;

/* Says that this replica still serves the lock that these are against. */
const struct error *quarantine_store_hold(struct db *db, const char *replica,
                                          const char *ids) MUST_CHECK;
const struct error *quarantine_store_let_go(struct db *db, const char *replica) MUST_CHECK;

/* Deletes and audits some of those that no replica holds. */
const struct error *quarantine_store_end(const struct gateway *gateway, struct db *db,
                                         const char *ids) MUST_CHECK;
