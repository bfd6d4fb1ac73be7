/* Adding, reading and cancelling jobs. Each checks membership, role and plan. */
#pragma once

#include "services/report-api/order.h"
#include "services/report-api/scope.h"

struct job {
    const char *id;
    const char *workspace_id;
    const char *topic;
    const char *report_type;
    const char *date_from; /* this and the next may be NULL */
    const char *date_to;
    const char *status;
    int64_t progress;
    const char *result;  /* a JSON object, once completed */
    const char *failure; /* this and the next, once failed */
    const char *failure_code;
    bool is_new; /* made by this call, not found by its idempotency key */
};

bool job_is_pending(const struct job *job);

/* Of a new job, only the ids and the status are filled in. */
const struct error *jobs_add(struct user_db *user, const struct order *order,
                             struct job *out) MUST_CHECK;

/* For both, a malformed, unknown, expired or foreign id gives one and the same error. */
const struct error *jobs_get(struct user_db *user, const char *id, struct job *out) MUST_CHECK;
/* A job that has ended stays as it is. */
const struct error *jobs_cancel(struct user_db *user, const char *id, struct job *out) MUST_CHECK;
