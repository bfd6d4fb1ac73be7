#include "services/gateway/mcp/tool_result.h"

#include "services/gateway/tools/failures.h"

static const char *failure_text(struct arena *arena, const struct call *call)
{
    struct buf text = buf_new(arena);

    buf_format(&text, "%s: %s", call->failure->code, call->failure->message);
    if (call->retry_after_seconds)
        buf_format(&text, " Wait %lld seconds first.", (long long)call->retry_after_seconds);
    if (call->details)
        buf_format(&text, " The service said: %s", json_print(arena, call->details));
    return buf_text(&text);
}

static const cJSON *failure_structure(struct arena *arena, const struct call *call)
{
    const struct error *failure = call->failure;
    cJSON *error =
        JSON(arena, J_TEXT("code", failure->code), J_TEXT("message", failure->message),
             J_BOOL("retryable", failure_is_retryable(failure)),
             J_TEXT(call->link.provider ? "authorization_url" : "approval_url", call->link.url),
             J_TEXT("idempotency_key", call->hands_back_key ? call->idempotency_key : NULL),
             J_VALUE("details", call->details));

    if (call->retry_after_seconds)
        json_add(arena, error, J_INT("retry_after_seconds", call->retry_after_seconds));
    return JSON(arena, J_VALUE("error", error));
}

/* Some clients show the model only the text and some only the structure, so both say everything.
 * But SDKs throw if even an error's structure does not fit the tool's outputSchema. */
cJSON *tool_result(struct arena *arena, const struct call *call)
{
    const char *text = call->failure ? failure_text(arena, call) : call->result;
    bool has_schema = call->tool && json_get(call->tool->definition, "outputSchema");
    const cJSON *content =
        json_array_of(arena, JSON(arena, J_TEXT("type", "text"), J_TEXT("text", text)));

    if (call->failure)
        return JSON(
            arena, J_VALUE("content", content),
            J_VALUE("structuredContent", has_schema ? NULL : failure_structure(arena, call)),
            J_BOOL("isError", true));
    if (call->upstream.result)
        return call->upstream.result;
    return JSON(arena, J_VALUE("content", content), J_RAW("structuredContent", call->result),
                J_BOOL("isError", false));
}

const struct error *tool_result_as_error(struct mcp_message *m, const struct call *call)
{
    struct arena *arena = m->req->arena;
    bool blames_params = error_is(call->failure, &failure_invalid_argument) ||
                         error_is(call->failure, &failure_not_found);

    m->error_data = failure_structure(arena, call);
    return error_say(arena, blames_params ? &mcp_invalid_params : &mcp_call_failed, "%s",
                     failure_text(arena, call));
}
