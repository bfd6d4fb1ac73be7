#include "cli/client/session.h"

#include "common/base/clock.h"
#include "common/mcp/pins.h"
#include "common/mcp/protocol.h"

#define MAX_ROUNDS 10

static int64_t deadline_of(const struct session *s)
{
    return clock_ms() + (int64_t)s->timeout_seconds * 1000;
}

const struct error *session_open(struct account *account, int timeout_seconds, struct session *out)
{
    struct mcp_answer greeting;
    const struct error *error;

    *out = (struct session){.arena = account->remote->arena, .timeout_seconds = timeout_seconds};
    contact_init(account->remote, account, &out->contact);
    do
        error = mcp_greet(&out->contact.server, out->arena, deadline_of(out), &greeting);
    while (contact_recovers(&out->contact, &error));
    return error ? contact_explain(&out->contact, error, &greeting) : NULL;
}

void session_close(struct session *session)
{
    mcp_part(&session->contact.server, session->arena);
}

const struct error *session_tools(struct session *s, const cJSON **out)
{
    const struct error *error;
    struct mcp_answer last;

    do
        error = mcp_list(&s->contact.server, s->arena, MCP_TOOL, deadline_of(s), &last, out);
    while (contact_recovers(&s->contact, &error));
    return error ? contact_explain(&s->contact, error, &last) : NULL;
}

static const struct error *ask(struct session *s, struct mcp_request request,
                               struct mcp_answer *out)
{
    const struct error *error;

    do
        error = mcp_ask(&s->contact.server, s->arena, request, deadline_of(s), out);
    while (contact_recovers(&s->contact, &error));
    return error ? contact_explain(&s->contact, error, out) : NULL;
}

static const struct error *find_schema(struct session *s, const char *name, const cJSON **out)
{
    const cJSON *tools;
    const cJSON *tool;

    TRY(session_tools(s, &tools));
    cJSON_ArrayForEach(tool, tools)
        if (text_equal(json_get_text(tool, "name"), name))
            *out = json_get(tool, "inputSchema");
    return NULL;
}

static bool lacks_headers(const struct session *s, const struct mcp_answer *answer)
{
    return mcp_is_modern(&s->contact.server) && answer->status == 400 &&
           json_get_int_or(answer->error, "code", 0) == mcp_error_code(&mcp_header_mismatch);
}

const struct error *session_call(struct session *session, const char *tool, const cJSON *arguments,
                                 const cJSON **result)
{
    struct mcp_request request = {.method = "tools/call"};
    struct arena *arena = session->arena;
    const cJSON *state = NULL;

    for (int round = 0; round < MAX_ROUNDS; round++) {
        const struct error *error;
        struct mcp_answer answer;
        const char *type;

        request.params = JSON(arena, J_TEXT("name", tool), J_VALUE("arguments", arguments),
                              J_VALUE("requestState", state));
        error = ask(session, request, &answer);
        /* Few tools mirror arguments, so the list is fetched only when the server insists. */
        if (round == 0 && lacks_headers(session, &answer)) {
            TRY(find_schema(session, tool, &request.input_schema));
            continue;
        }
        TRY(error);
        *result = answer.result;
        type = json_get_text_or(*result, "resultType", "complete");
        if (text_equal(type, "complete"))
            return NULL;
        state = json_get(*result, "requestState");
        if (!text_equal(type, "input_required") || json_count(json_get(*result, "inputRequests")))
            break;
    }
    return error_say(arena, &error_setup, "the tool asks for more than this client can give");
}
