#include "services/gateway/upstream/response.h"

#include <string.h>

#include "common/mcp/protocol.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/http_backend.h"
#include "services/gateway/tools/redact.h"
#include "services/gateway/upstream/asks.h"
#include "services/gateway/upstream/content.h"

#define URL_ELICITATION_REQUIRED (-32042)
#define MAX_STATE_BYTES (64 * KIB)
#define MAY_HAVE_ACTED " It may have acted before that, so check before sending the call again."

/* Between eras an upstream is told that the client can answer nothing. A legacy one then has no
 * error of its own kind for that, so its words are all there is to go by. */
static const struct error *guess_refusal(const struct link *link, const cJSON *failure)
{
    const char *words = link->is_across_eras ? json_print(link->call->arena, failure) : "";

    for (const char *const *sign = LIST("elicit", "sampling", "roots", "capabilit"); *sign; sign++)
        if (strcasestr(words, *sign))
            return asks_explain_eras(link->call);
    return NULL;
}

/* As for our own links, text is what every client shows. */
static const struct error *explain_link(struct call *call, const cJSON *error)
{
    const cJSON *asked = json_at_path(call->arena, error, "data.elicitations.0");

    if (!asks_may_link_to(call, json_get_text(asked, "url")))
        return &failure_upstream_error;
    call->details = json_pick(call->arena, asked, LIST("message", "url"));
    return error_say(
        call->arena, &failure_authorization_required,
        "The service wants the user to open a link first. Show it to them, say that it "
        "is from %s, and when they say that they are done, call again.",
        call->tool->backend->title);
}

static const struct error *explain_error(const struct link *link, const cJSON *error,
                                         const struct error *refusal)
{
    struct call *call = link->call;
    int64_t code = json_get_int_or(error, "code", 0);

    if (code == mcp_error_code(&mcp_missing_capability))
        return link->is_across_eras
                   ? asks_explain_eras(call)
                   : asks_explain_need(
                         call, json_at_path(call->arena, error, "data.requiredCapabilities"));
    call->details =
        JSON(call->arena, J_INT("code", code), J_TEXT("message", json_get_text(error, "message")));
    if (code == URL_ELICITATION_REQUIRED)
        return explain_link(call, error);
    TRY(refusal ? refusal : guess_refusal(link, error));
    if (call->purpose == CALL_READ && (code == mcp_error_code(&mcp_unknown_resource) ||
                                       code == mcp_error_code(&mcp_invalid_params)))
        return &failure_not_found;
    if (code == mcp_error_code(&mcp_invalid_params))
        return &failure_invalid_argument;
    return error_say(call->arena, &failure_upstream_error, "%s%s", failure_upstream_error.message,
                     call->tool->writes ? MAY_HAVE_ACTED : "");
}

static const struct error *read_questions(const struct link *link, const cJSON *result,
                                          const cJSON **out)
{
    struct call *call = link->call;
    const cJSON *requests = json_get(result, "inputRequests");
    const cJSON *state = json_get(result, "requestState");
    cJSON *vetted = json_new_object(call->arena);
    const cJSON *request;

    if (link->is_across_eras)
        return asks_explain_eras(call);
    if ((requests && json_kind(requests) != JSON_OBJECT) ||
        (state && (!json_text(state) || str_of(json_text(state)).len > MAX_STATE_BYTES)))
        return error_because(call->arena, &failure_response_invalid,
                             "its inputRequests are no object, or its requestState is over 64 KiB");
    cJSON_ArrayForEach(request, requests) {
        const cJSON *passed;

        TRY(asks_vet(call, request, &passed));
        json_add(call->arena, vetted, J_VALUE(request->string, passed));
    }
    call->upstream.asks_for_input = true;
    call->upstream.state = state;
    *out = JSON(call->arena, J_VALUE("inputRequests", json_count(vetted) ? vetted : NULL));
    return NULL;
}

const struct error *response_read(const struct link *link, const cJSON *response,
                                  const struct error *refusal)
{
    struct call *call = link->call;
    const cJSON *result = json_get(response, "result");
    const char *type = json_get_text_or(result, "resultType", "complete");
    const cJSON *kept = NULL;

    if (json_kind(json_get(response, "error")) == JSON_OBJECT)
        return explain_error(link, json_get(response, "error"), refusal);
    if (text_equal(type, "input_required") && mcp_is_modern(&link->server))
        TRY(read_questions(link, result, &kept));
    else if (text_equal(type, "complete"))
        kept = content_take(call, result);
    if (!kept)
        return http_backend_unreadable(call, "the result is not of the kind that was asked for");
    call->reply.is_error = json_get_bool_or(kept, "isError", false);
    if (call->reply.is_error && !refusal)
        refusal = guess_refusal(link, kept);
    if (call->reply.is_error && refusal)
        call->warning = refusal->message;
    /* Cleaning does this too, but a post hook gets the reply sooner. */
    call->reply.json = redact_credential(call, json_print(call->arena, kept));
    return NULL;
}
