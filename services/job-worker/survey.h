/* Reads a job's brands and answers into a tally. */
#pragma once

#include "services/job-worker/leases.h"
#include "services/job-worker/tally.h"

/* The workspace's plan no longer has this type of report. The user sees the message. */
extern const struct error error_tier_denied;

/* Reports its progress to the lease, and gives up with error_claim_lost once that is lost. */
const struct error *survey_run(struct claim *claim, struct lease *lease,
                               struct tally *out) MUST_CHECK;
