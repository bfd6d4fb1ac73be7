#include "services/gateway/tools/failures.h"

#include "common/base/str.h"

#define NOTHING_CHANGED ", and nothing was changed"

const struct error failure_unknown_tool = ERROR_KIND(404, "UNKNOWN_TOOL", "No such tool.");
const struct error failure_invalid_argument = ERROR_KIND(
    400, "INVALID_ARGUMENT", "The service refused the arguments. Correct them and call again.");
const struct error failure_authorization_required =
    ERROR_KIND(403, "AUTHORIZATION_REQUIRED", "The user must connect an account first.");
const struct error failure_call_again =
    ERROR_KIND(503, "CALL_AGAIN", "The user has answered, and nothing was done yet.");
const struct error failure_rate_limited = ERROR_KIND(
    429, "RATE_LIMITED", "A limit has been reached" FAILURE_NOTHING_DONE ". Try again later.");
const struct error failure_identity_incomplete = ERROR_KIND(
    403, "IDENTITY_INCOMPLETE",
    "The user's account lacks a detail that this tool needs" FAILURE_NOTHING_DONE
    ". No argument can supply it. Ask the user to connect again, and then to contact support.");
const struct error failure_unavailable = ERROR_KIND(
    503, "TEMPORARILY_UNAVAILABLE",
    "The user's access could not be checked right now" FAILURE_NOTHING_DONE ". Try again shortly.");

const struct error failure_unauthenticated = ERROR_KIND(
    403, "UNAUTHENTICATED",
    "The service does not accept this connection's credentials. Ask the user to contact its support.");
const struct error failure_access_denied = ERROR_KIND(
    403, "ACCESS_DENIED", "The user is not allowed to do this. Calling again will not help.");
const struct error failure_not_found =
    ERROR_KIND(404, "NOT_FOUND", "It does not exist, or the user cannot see it.");
const struct error failure_conflict =
    ERROR_KIND(409, "CONFLICT", "This conflicts with the current state" NOTHING_CHANGED ".");
const struct error failure_rejected =
    ERROR_KIND(400, "BACKEND_REJECTED", "The service refused the request.");
const struct error failure_backend_unavailable =
    ERROR_KIND(503, "BACKEND_UNAVAILABLE",
               "The service is unavailable" NOTHING_CHANGED ". Try again shortly.");
const struct error failure_backend_timeout =
    ERROR_KIND(503, "BACKEND_TIMEOUT",
               "The service did not answer in time" NOTHING_CHANGED ". Try again shortly.");
const struct error failure_response_invalid =
    ERROR_KIND(502, "BACKEND_RESPONSE_INVALID", "The service's reply could not be read.");
const struct error failure_response_too_large =
    ERROR_KIND(502, "BACKEND_RESPONSE_TOO_LARGE",
               "The service's reply is larger than the backend_reply_bytes limit.");
const struct error failure_outcome_unknown =
    ERROR_KIND(502, "OUTCOME_UNKNOWN", FAILURE_DO_NOT_REPEAT);

const struct error failure_upstream_error =
    ERROR_KIND(422, "BACKEND_ERROR", "The service reported an error.");
const struct error failure_input_unavailable =
    ERROR_KIND(422, "INPUT_UNAVAILABLE", "The service asked for input that cannot be given to it.");
const struct error failure_cancelled =
    ERROR_KIND(422, "CANCELLED", "The client cancelled the call.");
const struct error failure_quarantined = ERROR_KIND(
    403, "QUARANTINED",
    "The service has changed its definition of this since it was reviewed" FAILURE_NOTHING_DONE
    ". Calling again will not help until an administrator has reviewed the change.");
const struct error failure_not_offered = ERROR_KIND(
    404, "NOT_OFFERED", "The service does not offer this at present" FAILURE_NOTHING_DONE ".");

const struct error failure_overloaded =
    ERROR_KIND(503, "OVERLOADED",
               "This server has too much under way" FAILURE_NOTHING_DONE ". Try again shortly.");

const struct error failure_no_task = ERROR_KIND(
    502, "ACCEPTED_WITHOUT_TASK",
    "The service accepted the call, so do not send it again. It could not be made a task: "
    "follow it with the plain tools.");
const struct error failure_still_working = ERROR_KIND(
    503, "STILL_WORKING",
    "The job is still running, and this request may wait no longer. Poll tasks/get, or ask again.");
const struct error failure_job_failed = ERROR_KIND(422, "JOB_FAILED", "The job failed.");
const struct error failure_job_cancelled =
    ERROR_KIND(422, "JOB_CANCELLED", "The task was cancelled.");

bool failure_is_a_fault(const struct error *failure)
{
    return error_is(failure, &failure_unauthenticated) ||
           error_is(failure, &failure_identity_incomplete) ||
           (failure->status >= 500 && !error_is(failure, &failure_call_again));
}

bool failure_is_retryable(const struct error *failure)
{
    return failure->status == 429 || failure->status == 503;
}

bool failure_follows_success(const struct error *failure)
{
    return error_is(failure, &failure_response_invalid) ||
           error_is(failure, &failure_response_too_large);
}

const char *failure_reason(struct arena *arena, const struct error *failure)
{
    const char *reason = text_replace(arena, failure->message, FAILURE_NOTHING_DONE, "");

    return text_replace(arena, reason, NOTHING_CHANGED, "");
}
