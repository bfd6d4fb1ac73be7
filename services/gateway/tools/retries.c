#include "services/gateway/tools/retries.h"

#include "services/gateway/guard/recheck.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/http_backend.h"
#include "services/gateway/tools/waiting.h"

#define MIN_ATTEMPT_MS 500

/* The pause before each retry. */
static const int64_t backoff_ms[] = {100, 300, 900};

static bool is_worth_retrying(const struct call *call, const struct error *failure, bool in_doubt)
{
    int status = call->reply.status;

    if (error_is(failure, &failure_outcome_unknown))
        return status < 300 || status >= 400; /* a redirect would only come again */
    if (error_is(failure, &failure_conflict))
        return status == 409 && in_doubt; /* the earlier attempt is still running */
    return error_is(failure, &failure_backend_unavailable) ||
           error_is(failure, &failure_backend_timeout);
}

/* A pause that the backend asks for may be long, so it needs a place. */
static bool pause_before_retry(const struct call *call, int64_t usual_ms)
{
    int64_t deadline_ms = call->deadline_ms - MIN_ATTEMPT_MS;
    int64_t asked_ms = call->reply.retry_after_seconds * 1000;
    struct waiting_place *place;
    bool paused;

    if (asked_ms <= usual_ms)
        return waiting_pause(usual_ms, deadline_ms);
    place = waiting_enter_aside(call->caller);
    paused = place && waiting_pause(asked_ms, deadline_ms);
    waiting_leave(place);
    return paused;
}

/* A link or a 401 would make the client repeat the call by itself, and so under a new key. */
static const struct error *leave_in_doubt(struct call *call, const struct error *last)
{
    call->link.url = NULL;
    call->retry_after_seconds = call->reply.retry_after_seconds;
    return error_because(call->arena, &failure_outcome_unknown, "the last attempt: %s",
                         last->cause ? last->cause : last->code);
}

const struct error *retries_call_backend(struct call *call)
{
    bool in_doubt = false;

    if (!call->idempotency_key || !call->tool->writes)
        return http_backend_call(call);
    for (size_t retries = 0;; retries++) {
        const struct error *failure = http_backend_call(call);

        if (!failure || failure_follows_success(failure))
            return failure;
        in_doubt = in_doubt || error_is(failure, &failure_outcome_unknown);
        if (retries == COUNT_OF(backoff_ms) || !is_worth_retrying(call, failure, in_doubt) ||
            !pause_before_retry(call, backoff_ms[retries]))
            return in_doubt ? leave_in_doubt(call, failure) : failure;
        call->may_wait_at_link = false;
        failure = recheck_before_sending(call);
        if (failure)
            return in_doubt ? leave_in_doubt(call, failure) : failure;
    }
}
