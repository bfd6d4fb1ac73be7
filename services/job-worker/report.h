/* Words a tally as a report. */
#pragma once

#include "services/job-worker/tally.h"

/* The JSON object that report-api adds to its reply. */
const char *report_write(const struct tally *tally);
