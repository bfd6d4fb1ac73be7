#include "services/gateway/upstream/asks.h"

#include "common/http/url.h"
#include "services/gateway/guard/marks.h"
#include "services/gateway/mcp/message.h"
#include "services/gateway/tools/failures.h"

static bool has(const cJSON *capabilities, const char *name)
{
    return json_kind(json_get(capabilities, name)) == JSON_OBJECT;
}

/* Sampling goes without `tools`, whose definitions no lock would have pinned, and without
 * `context`, which is what other servers have said. */
cJSON *asks_relayable(struct arena *arena, const cJSON *capabilities)
{
    const cJSON *modes = json_get(capabilities, "elicitation");
    const cJSON *yes = json_new_object(arena);
    /* Forms came first, and are what is meant if no mode is named. */
    const cJSON *elicitation =
        JSON(arena, J_VALUE("form", has(modes, "form") || !has(modes, "url") ? yes : NULL),
             J_VALUE("url", has(modes, "url") ? yes : NULL));

    return JSON(arena,
                J_VALUE("elicitation", has(capabilities, "elicitation") ? elicitation : NULL),
                J_VALUE("sampling", has(capabilities, "sampling") ? yes : NULL),
                J_VALUE("roots", has(capabilities, "roots") ? yes : NULL));
}

const cJSON *asks_offered(const struct call *call)
{
    cJSON *offered =
        asks_relayable(call->arena, call->message ? call->message->capabilities : NULL);

    if (!call->tool->backend->upstream->allows_sampling)
        json_set(call->arena, offered, J_VALUE("sampling", NULL));
    return offered;
}

static const struct error *refuse(struct call *call, const char *action, const char *why)
{
    mark(call, "upstream", action, NULL);
    return error_say(call->arena, &failure_input_unavailable, "The service asked for %s.", why);
}

static const struct error *refuse_sampling(struct call *call)
{
    return refuse(
        call, "sampling_refused",
        "a completion from the model, and the gateway's operator has not allowed it that");
}

const struct error *asks_explain_need(struct call *call, const cJSON *required)
{
    const cJSON *relayable = asks_relayable(call->arena, required);

    if (has(required, "sampling") && !call->tool->backend->upstream->allows_sampling)
        return refuse_sampling(call);
    if (!json_count(relayable))
        return refuse(call, "request_refused", "something that the gateway does not relay");
    if (has(required, "elicitation") && !json_count(json_get(required, "elicitation")))
        relayable = json_pick(call->arena, required, LIST("elicitation"));
    call->upstream.required_capabilities = relayable;
    return error_say(call->arena, &failure_input_unavailable,
                     "The service asked for input that this client has not said it can give.");
}

const struct error *asks_explain_eras(const struct call *call)
{
    return error_say(
        call->arena, &failure_input_unavailable,
        "The service needs input from the client, but it speaks %s MCP than this client, "
        "and questions cannot pass between the two.",
        call->message && call->message->is_modern ? "an older" : "a newer");
}

/* A link to our own pages could pass for our own request, such as that for an approval. */
bool asks_may_link_to(const struct call *call, const char *text)
{
    struct url url;

    return text && url_parse(call->arena, text, &url) && url_is_secure(&url) &&
           !text_equal(url.origin, config_of(call->req)->public_url);
}

/* The client would show the question as the gateway's. */
static const struct error *vet_elicitation(struct call *call, const cJSON *offered,
                                           const cJSON *asked, cJSON **params)
{
    struct arena *arena = call->arena;
    bool is_link = text_equal(json_get_text(asked, "mode"), "url");
    const char *mode = is_link ? "url" : "form";

    if (!has(json_get(offered, "elicitation"), mode))
        return asks_explain_need(
            call, JSON(arena,
                       J_VALUE("elicitation", JSON(arena, J_VALUE(mode, json_new_object(arena))))));
    if (is_link && !asks_may_link_to(call, json_get_text(asked, "url")))
        return refuse(call, "link_refused", "a link to be opened that is not https, or is our own");
    *params =
        json_pick(arena, asked,
                  is_link ? LIST("mode", "url", "elicitationId") : LIST("mode", "requestedSchema"));
    json_add(arena, *params,
             J_TEXT("message", text_format(arena, "%s asks: %s", call->tool->backend->title,
                                           json_get_text_or(asked, "message", ""))));
    return NULL;
}

static const struct error *vet_plain(struct call *call, const cJSON *offered,
                                     const char *capability)
{
    return has(offered, capability)
               ? NULL
               : asks_explain_need(
                     call, JSON(call->arena, J_VALUE(capability, json_new_object(call->arena))));
}

const struct error *asks_vet(struct call *call, const cJSON *request, const cJSON **out)
{
    const char *method = json_get_text(request, "method");
    const cJSON *asked = json_get(request, "params");
    const cJSON *offered = asks_offered(call);
    cJSON *params = json_new_object(call->arena);

    if (text_equal(method, "elicitation/create")) {
        TRY(vet_elicitation(call, offered, asked, &params));
    } else if (text_equal(method, "sampling/createMessage") && !json_get(asked, "tools")) {
        TRY(vet_plain(call, offered, "sampling"));
        params = json_pick(call->arena, asked,
                           LIST("messages", "modelPreferences", "systemPrompt", "temperature",
                                "maxTokens", "stopSequences"));
    } else if (text_equal(method, "roots/list")) {
        TRY(vet_plain(call, offered, "roots"));
    } else {
        return refuse(call, "request_refused", "something that the gateway does not relay");
    }
    *out = JSON(call->arena, J_TEXT("method", method), J_VALUE("params", params));
    return NULL;
}
