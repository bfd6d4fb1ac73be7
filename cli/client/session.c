#include "cli/client/session.h"

#include "cli/client/transport.h"
#include "common/base/utf8.h"
#include "common/mcp/mirror.h"
#include "common/mcp/protocol.h"

#define MAX_MESSAGE_CHARS 2000
#define MAX_ROUNDS 10
#define CLOSE_SECONDS 2

/* Both objects may be NULL. */
struct message {
    const char *method;
    const cJSON *params;
    const cJSON *headers;
};

static bool is_modern(const struct session *s)
{
    return text_equal(s->revision, MCP_MODERN);
}

static const cJSON *client_info(struct arena *arena)
{
    return JSON(arena, J_TEXT("name", "tenantgate"), J_TEXT("version", TENANTGATE_VERSION));
}

static cJSON *with_members_of(struct arena *arena, cJSON *object, const cJSON *more)
{
    const cJSON *member;

    cJSON_ArrayForEach(member, more)
        json_add(arena, object, J_VALUE(member->string, member));
    return object;
}

static cJSON *session_headers(const struct session *s)
{
    return JSON(s->arena, J_TEXT("MCP-Protocol-Version", s->revision),
                J_TEXT("Mcp-Session-Id", s->id));
}

static struct mcp_request build_request(struct session *s, struct message m)
{
    struct arena *arena = s->arena;
    cJSON *params = with_members_of(arena, json_new_object(arena), m.params);
    cJSON *headers = session_headers(s);
    cJSON *body;

    if (is_modern(s)) {
        json_add(
            arena, params,
            J_VALUE("_meta", JSON(arena, J_TEXT(MCP_META("protocolVersion"), MCP_MODERN),
                                  J_VALUE(MCP_META("clientCapabilities"), json_new_object(arena)),
                                  J_VALUE(MCP_META("clientInfo"), client_info(arena)))));
        json_add(arena, with_members_of(arena, headers, m.headers), J_TEXT("Mcp-Method", m.method));
    }
    body = JSON(arena, J_TEXT("jsonrpc", "2.0"), J_TEXT("method", m.method),
                J_VALUE("params", params));
    if (!text_starts_with(m.method, "notifications/"))
        json_add(arena, body, J_INT("id", ++s->requests));
    return (struct mcp_request){.url = s->account->remote->url,
                                .message = body,
                                .headers = headers,
                                .timeout_seconds = s->timeout_seconds};
}

/* A request that is turned away for its token has had no effect, so it may go again. */
static const struct error *send_message(struct session *s, struct message m,
                                        struct mcp_reply *reply)
{
    for (;;) {
        struct mcp_request request = build_request(s, m);
        struct challenge challenge;

        TRY(account_authorization(s->account, &request.authorization));
        TRY(transport_send(s->arena, &request, reply));
        challenge = challenge_parse(s->arena, reply->challenge);
        if (reply->status != 401 &&
            (reply->status != 403 || !text_equal(challenge.error, "insufficient_scope")))
            return NULL;
        TRY(account_answer(s->account, challenge));
    }
}

static const struct error *read_result(const struct session *s, const char *method,
                                       const struct mcp_reply *reply, const cJSON **result)
{
    const struct remote *remote = s->account->remote;
    const cJSON *error = json_get(reply->response, "error");
    const char *message = json_get_text(error, "message");

    *result = json_get(reply->response, "result");
    if (message)
        return error_say(s->arena,
                         status_means_no_answer(reply->status) ? &error_no_answer : &error_setup,
                         "the server refused %s: %s (%lld)", method,
                         utf8_label(s->arena, message, MAX_MESSAGE_CHARS),
                         (long long)json_get_int_or(error, "code", 0));
    if (reply->status >= 500 || reply->status == 429)
        return remote_wrong_status(remote, remote->url, reply->status, 200);
    if (reply->status != 200 || json_kind(*result) != JSON_OBJECT)
        return error_say(s->arena, &error_setup,
                         "%s answered %s with %d and no result; is it an MCP URL?", remote->url,
                         method, reply->status);
    return NULL;
}

static const struct error *initialize(struct session *s)
{
    struct arena *arena = s->arena;
    const cJSON *params = JSON(arena, J_TEXT("protocolVersion", MCP_NEWEST_LEGACY),
                               J_VALUE("capabilities", json_new_object(arena)),
                               J_VALUE("clientInfo", client_info(arena)));
    struct mcp_reply reply;
    const char *revision;

    s->revision = NULL;
    TRY(send_message(s, (struct message){"initialize", params, NULL}, &reply));
    TRY(read_result(s, "initialize", &reply, &s->greeting));
    s->id = reply.session;
    revision = json_get_text_or(s->greeting, "protocolVersion", "");
    if (!mcp_is_legacy(revision))
        return error_say(arena, &error_setup, "the server speaks MCP \"%s\", and not one of %s",
                         utf8_label(arena, revision, MAX_MESSAGE_CHARS),
                         list_join(arena, mcp_revisions, ", "));
    s->revision = revision;
    return send_message(s, (struct message){.method = "notifications/initialized"}, &reply);
}

/* Legacy servers refuse a modern request in many ways, so only a modern answer counts. */
const struct error *session_open(struct account *account, int timeout_seconds, struct session *out)
{
    struct mcp_reply reply;

    *out = (struct session){.arena = account->remote->arena,
                            .account = account,
                            .timeout_seconds = timeout_seconds,
                            .revision = MCP_MODERN};
    TRY(send_message(out, (struct message){.method = "server/discover"}, &reply));
    out->greeting = json_get(reply.response, "result");
    return json_has_text(json_get(out->greeting, "supportedVersions"), MCP_MODERN)
               ? NULL
               : initialize(out);
}

void session_close(struct session *session)
{
    struct mcp_request request = {.url = session->account->remote->url,
                                  .headers = session_headers(session),
                                  .timeout_seconds = CLOSE_SECONDS};
    struct mcp_reply reply;

    if (session->id && (account_authorization(session->account, &request.authorization) ||
                        transport_send(session->arena, &request, &reply))) {
        /* This is a courtesy: servers end idle sessions themselves. */
    }
    session->id = NULL;
}

const struct error *session_list(struct session *session, const char *method, const char *member,
                                 const cJSON **out)
{
    struct arena *arena = session->arena;
    cJSON *cursors = json_new_object(arena);
    cJSON *all = json_new_array(arena);
    const char *cursor = NULL;

    *out = all;
    for (int pages = 0; pages < MCP_MAX_PAGES; pages++) {
        struct message m = {method, JSON(arena, J_TEXT("cursor", cursor)), NULL};
        struct mcp_reply reply;
        const cJSON *items;
        const cJSON *item;
        const cJSON *page;

        TRY(send_message(session, m, &reply));
        TRY(read_result(session, method, &reply, &page));
        items = json_get(page, member);
        if (json_kind(items) != JSON_ARRAY)
            return error_say(arena, &error_setup, "the result of %s has no %s", method, member);
        cJSON_ArrayForEach(item, items)
            json_add(arena, all, J_VALUE(NULL, item));
        cursor = json_get_text(page, "nextCursor");
        if (!cursor)
            return error_if_arena_failed(arena);
        if (json_get(cursors, cursor))
            return error_say(arena, &error_setup, "the pages of %s go round in a circle", method);
        json_add(arena, cursors, J_BOOL(cursor, true));
    }
    return error_say(arena, &error_setup, "%s has more than %d pages", method, MCP_MAX_PAGES);
}

static const struct error *add_mirrored_arguments(struct session *s, const char *name,
                                                  const cJSON *arguments, cJSON *headers)
{
    const cJSON *tools;
    const cJSON *tool;

    TRY(session_list(s, "tools/list", "tools", &tools));
    cJSON_ArrayForEach(tool, tools)
        if (text_equal(json_get_text(tool, "name"), name))
            mirror_arguments(s->arena, json_get(tool, "inputSchema"), arguments, headers);
    return NULL;
}

static bool lacks_headers(const struct session *s, const struct mcp_reply *reply)
{
    return is_modern(s) && reply->status == 400 &&
           json_get_int_or(json_get(reply->response, "error"), "code", 0) ==
               mcp_error_code(&mcp_header_mismatch);
}

const struct error *session_call(struct session *session, const char *tool, const cJSON *arguments,
                                 const cJSON **result)
{
    struct arena *arena = session->arena;
    cJSON *headers = JSON(arena, J_TEXT("Mcp-Name", mirror_value(arena, str_of(tool))));
    const cJSON *state = NULL;

    for (int round = 0; round < MAX_ROUNDS; round++) {
        struct message m = {"tools/call",
                            JSON(arena, J_TEXT("name", tool), J_VALUE("arguments", arguments),
                                 J_VALUE("requestState", state)),
                            headers};
        struct mcp_reply reply;
        const char *type;

        TRY(send_message(session, m, &reply));
        /* Few tools mirror arguments, so the list is fetched only when the server insists. */
        if (round == 0 && lacks_headers(session, &reply)) {
            TRY(add_mirrored_arguments(session, tool, arguments, headers));
            continue;
        }
        TRY(read_result(session, m.method, &reply, result));
        type = json_get_text_or(*result, "resultType", "complete");
        if (text_equal(type, "complete"))
            return NULL;
        state = json_get(*result, "requestState");
        if (!text_equal(type, "input_required") || json_count(json_get(*result, "inputRequests")))
            break;
    }
    return error_say(arena, &error_setup, "the tool asks for more than this client can give");
}
