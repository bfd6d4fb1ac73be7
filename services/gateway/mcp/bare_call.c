#include "services/gateway/mcp/bare_call.h"

#include "services/gateway/mcp/tool_result.h"

struct call bare_call_for(const struct mcp_message *m)
{
    return (struct call){
        .req = m->req,
        .arena = m->req->arena,
        .caller = m->caller,
        .message = m,
        .deadline_ms = m->deadline_ms,
    };
}

const struct error *bare_call_refuse(struct mcp_message *m, const struct call *call)
{
    if (error_is(call->failure, &error_invalid_token) || error_is(call->failure, &error_no_memory))
        return call->failure;
    request_note(m->req, LOG_TEXT("outcome", call->failure->code));
    request_note(m->req, LOG_TEXT("outcome_cause", call->failure->cause));
    return tool_result_as_error(m, call);
}
