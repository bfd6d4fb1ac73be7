/* What changes the table of events. */
#pragma once

#include "common/store/db.h"

/* `rows` is a JSON array. Storing one again does no harm, and one with the id of a call whose
 * outcome is unknown supplies that. */
const struct error *audit_store_rows(struct db *db, const char *rows) MUST_CHECK;

const struct error *audit_store_erase(struct db *db, const char *user_id) MUST_CHECK;

/* Deletes what is older than `retention_days`, and finishes erasures. */
const struct error *audit_store_sweep(struct db *db, int retention_days) MUST_CHECK;
