/* What to say of a spent monthly quota. add_job does the counting, by calendar months in UTC. */
#pragma once

#include "services/report-api/workspaces.h"

extern const struct error error_quota_exceeded;

const struct error *quota_refusal(const struct workspace *workspace) NEVER_NULL;

int64_t quota_seconds_to_reset(void);
