#include "cli/client/contact.h"

#include "common/base/clock.h"
#include "common/base/utf8.h"
#include "common/mcp/pins.h"

#define CONNECT_TIMEOUT_MS 10000
#define MAX_MESSAGE_CHARS 2000

static const struct error error_refused = ERROR_KIND(401, "refused", "refused");

static const struct error *authorize(void *context, struct http_call *request)
{
    const struct contact *contact = context;

    return contact->account ? account_authorization(contact->account, &request->authorization)
                            : NULL;
}

static const struct error *note_refusal(void *context, int status, const char *challenge)
{
    struct contact *contact = context;

    contact->refused_with = status;
    contact->challenge = challenge_parse(contact->remote->arena, challenge);
    return &error_refused;
}

void contact_init(const struct remote *remote, struct account *account, struct contact *out)
{
    *out = (struct contact){.remote = remote, .account = account};
    out->server = (struct mcp_server){
        .http = remote->http,
        .base.url = remote->url,
        .base.max_reply_bytes = MCP_MAX_LIST_BYTES,
        .base.connect_timeout_ms = CONNECT_TIMEOUT_MS,
        .limits = MCP_LIST_JSON_LIMITS,
        .authorize = authorize,
        .recover = note_refusal,
        .context = out,
    };
}

const struct error *contact_challenge(struct contact *contact, int seconds, struct challenge *out)
{
    struct arena *arena = contact->remote->arena;
    struct mcp_server server = contact->server;
    struct mcp_answer greeting;
    const struct error *error =
        mcp_greet(&server, arena, clock_ms() + (int64_t)seconds * 1000, &greeting);

    mcp_part(&server, arena);
    *out = contact->challenge;
    contact->refused_with = 0;
    return error && !error_is(error, &error_refused) ? contact_explain(contact, error, &greeting)
                                                     : NULL;
}

/* A request that is turned away for its token has had no effect, so it may go again. */
bool contact_recovers(struct contact *contact, const struct error **error)
{
    if (!contact->account || !error_is(*error, &error_refused) ||
        (contact->refused_with != 401 &&
         !text_equal(contact->challenge.error, "insufficient_scope")))
        return false;
    contact->refused_with = 0;
    *error = account_answer(contact->account, contact->challenge);
    return !*error;
}

static const struct error *explain_answer(const struct contact *contact, const struct error *error,
                                          const struct mcp_answer *answer)
{
    const struct remote *remote = contact->remote;
    const char *method = answer->method;
    const char *message = json_get_text(answer->error, "message");

    if (message)
        return error_say(remote->arena,
                         status_means_no_answer(answer->status) ? &error_no_answer : &error_setup,
                         "the server refused %s: %s (%lld)", method,
                         utf8_label(remote->arena, message, MAX_MESSAGE_CHARS),
                         (long long)json_get_int_or(answer->error, "code", 0));
    if (answer->status >= 500 || answer->status == 429)
        return remote_wrong_status(remote, remote->url, answer->status, 200);
    if (error_is(error, &error_mcp_ended) && answer->status == 200)
        return error_say(remote->arena, &error_no_answer,
                         "%s ended its reply to %s without a result", remote->url, method);
    if (error_is(error, &error_mcp_garbage) && error->cause)
        return error_say(remote->arena, &error_setup, "%s cannot be used: %s", remote->url,
                         error->cause);
    return error_say(remote->arena, &error_setup,
                     "%s answered %s with %d and no result; is it an MCP URL?", remote->url, method,
                     answer->status);
}

const struct error *contact_explain(const struct contact *contact, const struct error *error,
                                    const struct mcp_answer *answer)
{
    struct arena *arena = contact->remote->arena;
    const char *url = contact->remote->url;

    if (error_is(error, &error_http_too_large))
        return error_say(arena, &error_setup, "the reply of %s is larger than the limit of %zu MiB",
                         url, (size_t)(MCP_MAX_LIST_BYTES / MIB));
    if (error_is(error, &error_http_timeout))
        return error_say(arena, &error_no_answer, "%s gave no answer in time", url);
    if (error_is(error, &error_http_failed))
        return error_say(arena, &error_no_answer, "%s", str_of(error->cause).data);
    if (error_is(error, &error_refused))
        return error_say(arena, &error_not_signed_in, "%s answered %d", url, contact->refused_with);
    if (error_is(error, &error_mcp_refused) || error_is(error, &error_mcp_status) ||
        error_is(error, &error_mcp_garbage) || error_is(error, &error_mcp_ended))
        return explain_answer(contact, error, answer);
    return error;
}
