#include "services/gateway/mcp/item_call.h"

#include "common/mcp/uri_template.h"
#include "services/gateway/mcp/bare_call.h"
#include "services/gateway/mcp/item_lists.h"
#include "services/gateway/mcp/rounds.h"
#include "services/gateway/mcp/tool_result.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/items.h"
#include "services/gateway/tools/pipeline.h"

static const struct error *not_found(struct mcp_message *m, const struct call *call)
{
    m->error_data = JSON(m->req->arena, J_TEXT("uri", call->item.key));
    if (!m->is_modern)
        return &mcp_unknown_resource;
    return error_say(m->req->arena, &mcp_invalid_params, "%s", mcp_unknown_resource.message);
}

const struct error *mcp_item_error(struct mcp_message *m, const struct call *call,
                                   const struct error *returned)
{
    if (error_is(returned, &mcp_unknown_resource) ||
        (call->item.own_uri && error_is(call->failure, &failure_not_found)))
        return not_found(m, call);
    TRY(returned);
    return call->failure ? tool_result_as_error(m, call) : NULL;
}

static const struct error *run_in_rounds(struct mcp_message *m, struct call *call)
{
    struct rounds rounds;
    const struct error *error = rounds_read(m, call, &rounds);

    if (error)
        return pipeline_refuse(call, error);
    error = pipeline_run(call);
    if (error)
        return mcp_item_error(m, call, error);
    m->reply_bytes = str_of(call->reply.json).len;
    TRY(rounds_check_capabilities(m, call));
    m->result = rounds_ask(m, call, &rounds);
    if (m->result)
        return NULL;
    m->result = call->upstream.result;
    return mcp_item_error(m, call, NULL);
}

/* NULL if it is there, and is no object. */
static const cJSON *object_or_empty(struct arena *arena, const cJSON *value)
{
    if (json_kind(value) <= JSON_NULL)
        return json_new_object(arena);
    return json_kind(value) == JSON_OBJECT ? value : NULL;
}

const struct error *mcp_get_prompt(struct mcp_message *m)
{
    const char *name = json_get_text(m->params, "name");
    struct call call = bare_call_for(m);

    if (!mcp_has_prompts(m))
        return &mcp_method_not_found;
    call.arguments = object_or_empty(call.arena, json_get(m->params, "arguments"));
    if (!name || !call.arguments)
        return error_say(call.arena, &mcp_invalid_params,
                         "prompts/get needs a name, and arguments that are an object.");
    items_aim(&call, CALL_PROMPT, MCP_PROMPT, name);
    return run_in_rounds(m, &call);
}

const struct error *mcp_read_resource(struct mcp_message *m)
{
    const char *uri = json_get_text(m->params, "uri");
    struct call call = bare_call_for(m);

    if (!mcp_has_resources(m))
        return &mcp_method_not_found;
    if (!uri || str_of(uri).len > URI_MAX_BYTES)
        return error_say(call.arena, &mcp_invalid_params,
                         "resources/read needs a uri of at most %d bytes.", URI_MAX_BYTES);
    items_aim(&call, CALL_READ, MCP_RESOURCE, uri);
    TRY(run_in_rounds(m, &call));
    /* A copy that a client kept would outlive a kill switch or a rule. */
    if (json_get(m->result, "contents"))
        mcp_allow_caching(m, 0);
    return NULL;
}

static const struct error *read_completion(const struct mcp_message *m, struct call *call)
{
    const cJSON *ref = json_get(m->params, "ref");
    const char *type = json_get_text(ref, "type");
    bool is_prompt = text_equal(type, "ref/prompt");
    const char *key = json_get_text(ref, is_prompt ? "name" : "uri");
    const cJSON *typed = json_get(m->params, "argument");
    const cJSON *others =
        object_or_empty(call->arena, json_get(json_get(m->params, "context"), "arguments"));
    cJSON *arguments;

    if (!key || (!is_prompt && !text_equal(type, "ref/resource")))
        return error_say(call->arena, &mcp_invalid_params,
                         "The ref must be a ref/prompt with a name, or a ref/resource with a uri.");
    call->item.typed = json_get_text(typed, "name");
    if (!call->item.typed || !json_get_text(typed, "value") || !others)
        return error_say(call->arena, &mcp_invalid_params,
                         "The argument needs a name and a value, and context.arguments must be an "
                         "object.");
    arguments = json_with_members_of(call->arena, others);
    json_set(call->arena, arguments, J_VALUE(call->item.typed, json_get(typed, "value")));
    call->arguments = arguments;
    items_aim(call, CALL_COMPLETE, is_prompt ? MCP_PROMPT : MCP_TEMPLATE, key);
    return NULL;
}

const struct error *mcp_complete(struct mcp_message *m)
{
    struct call call = bare_call_for(m);

    if (!mcp_has_completions(m))
        return &mcp_method_not_found;
    TRY(read_completion(m, &call));
    TRY(mcp_item_error(m, &call, pipeline_run(&call)));
    m->reply_bytes = str_of(call.reply.json).len;
    m->result = call.upstream.result;
    return NULL;
}
