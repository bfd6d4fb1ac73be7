#include "services/gateway/guard/isolation_verdict.h"

#include "services/gateway/tools/failures.h"

bool verdict_is_rushed(const struct call *call)
{
    int own = call->tool->backend->limits.seconds;
    int whole = config_of(call->req)->limits.call_seconds;
    int half_ms = (own < whole ? own : whole) * 500;

    return call_time_for(call, half_ms) < half_ms;
}

static bool blames_backend(const struct error *error)
{
    return error_is(error, &failure_backend_unavailable) ||
           error_is(error, &failure_backend_timeout) ||
           error_is(error, &failure_response_invalid) || error_is(error, &failure_outcome_unknown);
}

enum verdict verdict_on(const struct call *call, const struct error *error, bool was_rushed)
{
    int status = call->reply.status;

    if (error_is(error, &failure_cancelled) || arena_failed(call->arena))
        return VERDICT_NONE;
    /* Even a success may have needed no request, as a log level for a modern server does. */
    if (!blames_backend(error))
        return status ? VERDICT_ANSWERED : VERDICT_NONE;
    if (status >= 300)
        return status >= 502 && status <= 504 ? VERDICT_FAULT : VERDICT_ANSWERED;
    if (error_is(error, &failure_response_invalid))
        return VERDICT_FAULT;
    return was_rushed || call->upstream.has_asked ? VERDICT_NONE : VERDICT_FAULT;
}
