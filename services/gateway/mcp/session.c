#include "services/gateway/mcp/session.h"

#include "services/gateway/mcp/wishes.h"
#include "services/gateway/upstream/asks.h"
#include "services/gateway/upstream/errand.h"
#include "services/gateway/upstream/sessions.h"

#define HEADER "Mcp-Session-Id"

/* Not to the connection: a client that signs in again keeps its session. */
#define SESSION_BINDING(caller) \
    BOUND_TO("client session", (caller)->user_id, (caller)->endpoint->name)

bool session_is_offered(const struct endpoint *endpoint)
{
    for (const struct tool_selector *one = endpoint->tools; one->backend; one++)
        if (one->backend->upstream)
            return true;
    return endpoint->prompts || endpoint->resources;
}

void session_begin(const struct mcp_message *m)
{
    struct arena *arena = m->req->arena;
    const cJSON *terms;

    if (!session_is_offered(m->caller->endpoint))
        return;
    terms =
        JSON(arena, J_TEXT("name", random_id(arena)),
             J_VALUE("capabilities", asks_relayable(arena, json_get(m->params, "capabilities"))));
    reply_header(m->req, HEADER,
                 keyring_seal(gateway_of(m->req)->keys, arena, SESSION_BINDING(m->caller),
                              json_print(arena, terms)));
}

void session_read(struct mcp_message *m)
{
    const char *sealed = request_header(m->req, HEADER);
    struct arena *arena = m->req->arena;
    const cJSON *terms;
    const char *text;

    m->session = "";
    if (!sealed)
        return;
    text = keyring_open(gateway_of(m->req)->keys, arena, SESSION_BINDING(m->caller), sealed);
    if (!text || json_parse_object(arena, str_of(text), &terms))
        return;
    m->session = json_get_text_or(terms, "name", "");
    m->capabilities = json_get(terms, "capabilities");
}

static const struct error *end_upstream_session(struct errand *errand)
{
    TRY(sessions_find(&errand->call, &errand->link.server));
    return errand_end_session(&errand->link);
}

const struct error *session_end(const struct mcp_message *m)
{
    TRY(wishes_forget(m));
    errands_run(m, NULL, end_upstream_session);
    return NULL;
}
