/* Loading is all or nothing: batches are staged under a load's id, where no report sees them, and
 * one transaction then moves them in. */
#pragma once

#include "services/report-api/data/batch.h"
#include "services/report-api/scope.h"

/* Staging the same positions again changes nothing, so a batch may be sent twice. */
const struct error *load_stage(struct tenant_db *tenant, const char *load_id,
                               const struct batch *batch) MUST_CHECK;

/* Refuses unless exactly `rows` are staged. Call it in a transaction. *counts says how many brands
 * and answers were added, and how many were there already. */
const struct error *load_commit(struct tenant_db *tenant, const char *load_id, int64_t rows,
                                const cJSON **counts) MUST_CHECK;

const struct error *load_discard(struct tenant_db *tenant, const char *load_id) MUST_CHECK;

/* Staged rows do not refer to their workspace, since checking that would slow every load. */
const struct error *load_discard_all(struct tenant_db *tenant) MUST_CHECK;

/* Makes changes to a workspace's data go one at a time, until the transaction ends. */
const struct error *load_lock(struct tenant_db *tenant) MUST_CHECK;
