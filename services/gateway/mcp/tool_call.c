#include "services/gateway/mcp/tool_call.h"

#include "services/gateway/mcp/bare_call.h"
#include "services/gateway/mcp/rounds.h"
#include "services/gateway/mcp/tasks.h"
#include "services/gateway/mcp/tool_result.h"
#include "services/gateway/oauth/metadata.h"
#include "services/gateway/tools/pipeline.h"
#include "services/gateway/tools/search.h"

/* ChatGPT starts a new authorization when it sees this, and that collects a tied grant. */
static void suggest_reauthorizing(struct mcp_message *m, const struct provider *provider)
{
    struct arena *arena = m->req->arena;
    const struct error *reason =
        error_say(arena, &error_insufficient_scope, "Your account must be connected.");

    if (provider->tied_to)
        json_add(arena, m->result,
                 J_VALUE("_meta", JSON(arena, J_LIST("mcp/www_authenticate",
                                                     LIST(metadata_challenge(m->req, reason))))));
}

static const struct error *read_call(const struct mcp_message *m, struct call *call)
{
    const cJSON *arguments = json_get(m->params, "arguments");

    *call = bare_call_for(m);
    call->name = json_get_text(m->params, "name");
    call->arguments = json_kind(arguments) > JSON_NULL ? arguments : json_new_object(call->arena);
    if (!call->name || json_kind(call->arguments) != JSON_OBJECT)
        return error_say(call->arena, &mcp_invalid_params,
                         "tools/call needs a name, and arguments that are an object.");
    return NULL;
}

/* A search, or a use_tool that names no tool. */
static const struct error *answer_without_backend(struct mcp_message *m, struct call *call)
{
    if (mcp_tasks_is_demanded(m) && !call->failure)
        return pipeline_refuse(call, mcp_tasks_refuse(call));
    TRY(pipeline_run(call));
    if (mcp_tasks_is_demanded(m))
        return tool_result_as_error(m, call);
    m->result = tool_result(call->arena, call);
    return NULL;
}

const struct error *mcp_call_tool(struct mcp_message *m)
{
    const struct error *refusal;
    struct rounds rounds;
    struct call call;
    bool as_task = false;

    TRY(read_call(m, &call));
    search_unwrap(&call);
    if (call.failure || search_is_called(&call))
        return answer_without_backend(m, &call);
    refusal = rounds_read(m, &call, &rounds);
    if (!refusal)
        refusal = mcp_tasks_admit(m, &call, &as_task);
    if (refusal)
        return pipeline_refuse(&call, refusal);
    TRY(pipeline_run(&call));
    m->reply_bytes = str_of(call.reply.json).len;
    /* Under the extension, a start that fails is answered like any other call. */
    if (call.failure && mcp_tasks_is_demanded(m))
        return tool_result_as_error(m, &call);
    if (as_task && !call.failure)
        return mcp_tasks_create(m, &call);
    TRY(rounds_check_capabilities(m, &call));
    m->result = rounds_ask(m, &call, &rounds);
    if (m->result)
        return NULL;
    m->result = tool_result(call.arena, &call);
    if (call.link.url && call.link.provider)
        suggest_reauthorizing(m, call.link.provider);
    return NULL;
}
