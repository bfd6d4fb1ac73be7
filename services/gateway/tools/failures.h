/* The ways in which a tool call fails, as the model reads them. Each says what to do next, and none
 * holds anything from a backend. */
#pragma once

#include "common/base/error.h"

#define FAILURE_NOTHING_DONE ", and nothing was done"
#define FAILURE_TOOK_EFFECT "The call did take effect, so do not send it again."
#define FAILURE_UNCONFIRMED                                                                      \
    "The request was sent but not confirmed, so its outcome is unknown: it may or may not have " \
    "taken effect."
#define FAILURE_DO_NOT_REPEAT \
    FAILURE_UNCONFIRMED " Do not send it again before checking, or asking the user."

extern const struct error failure_unknown_tool;
extern const struct error failure_invalid_argument;
extern const struct error failure_authorization_required;
extern const struct error failure_call_again; /* never reaches the model: the client repeats it */
extern const struct error failure_rate_limited;
extern const struct error failure_identity_incomplete;
extern const struct error failure_unavailable; /* ours, before anything was sent */

extern const struct error failure_unauthenticated;
extern const struct error failure_access_denied;
extern const struct error failure_not_found;
extern const struct error failure_conflict;
extern const struct error failure_rejected;
extern const struct error failure_backend_unavailable;
extern const struct error failure_backend_timeout;
extern const struct error failure_response_invalid;
extern const struct error failure_response_too_large;
extern const struct error failure_outcome_unknown;

/* Of upstreams. */
extern const struct error failure_upstream_error;
extern const struct error failure_input_unavailable;
extern const struct error failure_cancelled;
extern const struct error failure_quarantined;
extern const struct error failure_not_offered;
/* Of the replica. The client gets an HTTP 503, and no tool error. */
extern const struct error failure_overloaded;

/* Of tasks. */
extern const struct error failure_no_task;
extern const struct error failure_still_working;
extern const struct error failure_job_failed;
extern const struct error failure_job_cancelled;

/* Whether the operator has something to fix, rather than the model or the user. */
bool failure_is_a_fault(const struct error *failure);

/* Whether the same call may be sent again later, unchanged. */
bool failure_is_retryable(const struct error *failure);

/* Whether a write did take effect, and only its reply was of no use. */
bool failure_follows_success(const struct error *failure);

/* The message without its word that nothing was done, for when an earlier call may have acted. */
const char *failure_reason(struct arena *arena, const struct error *failure);
