/* The monthly quota. Months are those of the calendar, in UTC. */
#pragma once

#include "services/report-api/workspaces.h"

extern const struct error error_quota_exceeded;

/* Counts one more report, and gives the month's total. Call it in a transaction: until that ends,
 * nobody else can count one for this workspace, on any replica. */
const struct error *quota_count(struct workspace *workspace, int64_t *total) MUST_CHECK;

const struct error *quota_check(const struct workspace *workspace, int64_t total) MUST_CHECK;

int64_t quota_seconds_to_reset(void);
