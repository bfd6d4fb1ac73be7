/* /account: where a person sees what acts in their name, and takes it away. */
#include "common/http/url.h"
#include "services/user-verifier/account_values.h"
#include "services/user-verifier/cookies.h"
#include "services/user-verifier/forms.h"
#include "services/user-verifier/page.h"
#include "services/user-verifier/signin.h"

/* What a form did reaches the next page sealed, so that no link can make the page claim it. */
#define RESULT_COOKIE "tg_account_result"
#define RESULT_SECONDS 60

static const char *path_for(struct request *req, const struct user_source *source)
{
    return text_format(req->arena, "/account?source=%s", source->name);
}

static const struct error *read_list(struct request *req, const struct session *session,
                                     const char *path, account_values *values_of, const cJSON **out)
{
    struct arena *arena = req->arena;
    cJSON *items = json_new_array(arena);
    const cJSON *listed;
    const cJSON *reply;
    const cJSON *item;

    TRY(peer_ask(&verifier_of(req)->gateway, arena, path,
                 JSON(arena, J_TEXT("user_id", session->user_id)), &reply));
    listed = json_get(reply, "items");
    cJSON_ArrayForEach(item, listed)
        json_add(arena, items, J_VALUE(NULL, values_of(req, session, item)));
    *out = JSON(arena, J_VALUE("items", items), J_BOOL("has_items", json_count(items) > 0));
    return NULL;
}

/* NULL if it cannot be read: an agent can still be disconnected while the rest is out of reach. */
static const cJSON *read_list_if_able(struct request *req, const struct session *session,
                                      const char *path, account_values *values_of)
{
    const cJSON *list = NULL;
    const struct error *error = read_list(req, session, path, values_of, &list);

    if (error)
        log_failure(LOG_WARN, "showing an account without one of its lists", error);
    return list;
}

static const cJSON *take_result(struct request *req, const struct session *session)
{
    const cJSON *result = cookie_get(req, (struct cookie){RESULT_COOKIE, session->source});

    if (!result)
        return NULL;
    cookie_clear(req, RESULT_COOKIE);
    return text_equal(json_get_text(result, "session"), session->id)
               ? account_result_values(req, result)
               : NULL;
}

static const struct error *show_overview(struct request *req, const struct session *session)
{
    const cJSON *agents = NULL;
    const struct error *error =
        read_list(req, session, "/internal/account/agents", account_agent_values, &agents);

    /* The session has outlived a user who was erased. */
    if (error && text_equal(error->code, "unknown_user"))
        return signin_begin(req, session->source, path_for(req, session->source));
    TRY(error);
    return page_respond(
        req, 200, "overview",
        JSON(req->arena, J_TEXT("title", "Your assistants"),
             J_VALUE("account", signin_account_values(req, session, NULL)),
             J_BOOL("has_other_sources", verifier_of(req)->config->sources[1].name != NULL),
             J_VALUE("result", take_result(req, session)), J_VALUE("agents", agents),
             J_VALUE("approvals", read_list_if_able(req, session, "/internal/account/approvals",
                                                    account_approval_values)),
             J_VALUE("linked", read_list_if_able(req, session, "/internal/account/linked",
                                                 account_linked_values)),
             J_VALUE("activity", read_list_if_able(req, session, "/internal/account/activity",
                                                   account_event_values))));
}

static const struct error *show_sources(struct request *req)
{
    struct arena *arena = req->arena;
    cJSON *sources = json_new_array(arena);

    for (const struct user_source *source = verifier_of(req)->config->sources; source->name;
         source++) {
        struct session session;
        const cJSON *account =
            session_read(req, source, &session) ? signin_account_values(req, &session, NULL) : NULL;
        struct url issuer;

        json_add(
            arena, sources,
            J_VALUE(NULL, JSON(arena, J_TEXT("source", source->name),
                               J_TEXT("path", path_for(req, source)),
                               J_TEXT("host", url_parse(arena, source->client.issuer.url, &issuer)
                                                  ? issuer.host
                                                  : NULL),
                               J_VALUE("account", account))));
    }
    return page_respond(
        req, 200, "sources",
        JSON(arena, J_TEXT("title", "Choose how you sign in"), J_VALUE("sources", sources)));
}

static const struct error *show_page(struct request *req)
{
    const struct config *config = verifier_of(req)->config;
    const struct user_source *source;
    struct session session;
    struct form query;

    TRY(request_query(req, &query));
    source = config->sources[1].name ? config_source(config, form_get(&query, "source"))
                                     : config->sources;
    if (!source)
        return show_sources(req);
    if (!session_read(req, source, &session))
        return signin_begin(req, source, path_for(req, source));
    return show_overview(req, &session);
}

/* Checks a posted form, and gives the gateway's request about the thing that it names. */
static const struct error *read_posted(struct request *req, struct session *session,
                                       const cJSON **about)
{
    const struct user_source *source;
    struct form form;
    const char *id;

    TRY(forms_read(req, &form));
    TRY(forms_id(req, &form, "id", &id));
    source = config_source(verifier_of(req)->config, form_get(&form, "source"));
    if (!source || !session_read(req, source, session))
        return error_because(req->arena, &error_form_expired, "there is no session");
    *about = JSON(req->arena, J_TEXT("user_id", session->user_id), J_TEXT("id", id));
    return forms_check_token(req, &form, session, id);
}

static const struct error *go_back(struct request *req, const struct session *session,
                                   const char *done, const cJSON *linked)
{
    request_note(req, LOG_TEXT("outcome", done));
    TRY(cookie_set(req, (struct cookie){RESULT_COOKIE, session->source},
                   JSON(req->arena, J_TEXT("session", session->id), J_TEXT("done", done),
                        J_VALUE("linked", linked)),
                   RESULT_SECONDS));
    return page_redirect(req, path_for(req, session->source), "");
}

static const struct error *disconnect(struct request *req, const char *question, const char *kind)
{
    struct session session;
    const cJSON *about;
    const cJSON *reply;

    TRY(read_posted(req, &session, &about));
    TRY(peer_ask(&verifier_of(req)->gateway, req->arena, question, about, &reply));
    return go_back(req, &session, json_get_bool_or(reply, "found", false) ? kind : "nothing",
                   json_get(reply, "linked"));
}

static const struct error *disconnect_agent(struct request *req)
{
    return disconnect(req, "/internal/account/agents/disconnect", "agent");
}

static const struct error *disconnect_linked(struct request *req)
{
    return disconnect(req, "/internal/account/linked/disconnect", "linked");
}

static const struct error *deny_approval(struct request *req)
{
    const struct error *error;
    struct session session;
    const cJSON *about;
    const cJSON *reply;
    bool is_denied;

    TRY(read_posted(req, &session, &about));
    error =
        peer_ask(&verifier_of(req)->gateway, req->arena, "/internal/approvals/deny", about, &reply);
    if (error && !list_contains(LIST("request_expired", "user_mismatch"), error->code))
        return error;
    is_denied = !error && text_equal(json_get_text(reply, "state"), "denied");
    return go_back(req, &session, is_denied ? "deny" : "too_late", NULL);
}

const struct route account_page_routes[] = {
    {"GET", "/account", guard_anyone, show_page, NULL},
    {"GET", "/account/", guard_anyone, show_page, NULL},
    {"POST", ACCOUNT_DISCONNECT_AGENT, forms_guard, disconnect_agent, NULL},
    {"POST", ACCOUNT_DISCONNECT_LINKED, forms_guard, disconnect_linked, NULL},
    {"POST", ACCOUNT_DENY_APPROVAL, forms_guard, deny_approval, NULL},
    {0},
};
