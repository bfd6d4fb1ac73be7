#include "services/gateway/guard/recheck.h"

#include "services/gateway/guard/controls.h"
#include "services/gateway/tools/failures.h"

const struct error *recheck_before_sending(struct call *call)
{
    const struct error *error = caller_confirm(call->req, call->caller);

    if (error && !error_is(error, &error_invalid_token))
        return error_wrap(call->arena, &failure_unavailable, error);
    TRY(error);
    TRY(controls_check_caller(call));
    return controls_check_tool(call);
}
