/* The page on which a user approves or denies one tool call. */
#include "services/user-verifier/error_page.h"
#include "services/user-verifier/forms.h"
#include "services/user-verifier/legible.h"
#include "services/user-verifier/page.h"
#include "services/user-verifier/signin.h"
#include "services/user-verifier/trip.h"

#define PAGE "/auth/approve"

struct visit {
    const char *id;
    const char *path;
    const struct user_source *source;
    struct session session;
};

static const struct error *locate(struct request *req, const struct form *form, struct visit *out)
{
    const struct endpoint *endpoint;
    const cJSON *reply;

    TRY(forms_id(req, form, "approval", &out->id));
    TRY(peer_ask(&verifier_of(req)->gateway, req->arena, "/internal/approvals/locate",
                 JSON(req->arena, J_TEXT("id", out->id)), &reply));
    TRY(trip_endpoint(req, reply, &endpoint));
    out->path = text_format(req->arena, PAGE "?approval=%s", out->id);
    out->source = endpoint->source;
    return NULL;
}

static const cJSON *call_values(struct arena *arena, const cJSON *call)
{
    const char *given = json_get_text(call, "arguments");
    struct json_member arguments = legible_member(arena, call, "arguments");
    const char *defaulted =
        list_join(arena, json_text_list(arena, json_get(call, "defaulted")), ", ");

    return JSON(arena, legible_member(arena, call, "title"),
                legible_member(arena, call, "description"),
                legible_member(arena, call, "tenant_name"), legible_member(arena, call, "fixed"),
                arguments, J_BOOL("has_hidden_text", !text_equal(arguments.text, given)),
                J_TEXT("defaulted", legible_text(arena, defaulted)),
                J_VALUE("is_destructive", json_get(call, "is_destructive")),
                J_VALUE("untrusted_backend", json_get(call, "untrusted_backend")));
}

/* Puts `question` to the gateway in the user's name, and shows the approval as it then stands. */
static const struct error *ask_and_show(struct request *req, const struct visit *visit,
                                        const char *question)
{
    struct arena *arena = req->arena;
    cJSON *account = signin_account_values(req, &visit->session, visit->path);
    const cJSON *reply;
    bool is_approved;

    error_page_offer_switch(req, account);
    TRY(peer_ask(&verifier_of(req)->gateway, arena, question,
                 JSON(arena, J_TEXT("id", visit->id), J_TEXT("user_id", visit->session.user_id)),
                 &reply));
    is_approved = text_equal(json_get_text(reply, "state"), "approved");
    if (!json_get(reply, "call"))
        return page_respond(req, 200, "approval_decided",
                            JSON(arena, J_TEXT("title", is_approved ? "Approved" : "Denied"),
                                 J_BOOL("is_approved", is_approved),
                                 legible_member(arena, reply, "tool")));
    return page_respond(
        req, 200, "approval",
        JSON(arena, J_TEXT("title", "Approve this action?"), J_TEXT("approval", visit->id),
             J_TEXT("csrf", forms_token(req, &visit->session, PAGE, visit->id)),
             J_VALUE("account", account), legible_member(arena, reply, "client_name"),
             legible_member(arena, reply, "tenant"), legible_member(arena, reply, "tool"),
             J_VALUE("is_unverified", json_get(reply, "is_unverified")),
             J_VALUE("call", call_values(arena, json_get(reply, "call")))));
}

static const struct error *show_page(struct request *req)
{
    struct visit visit;
    struct form query;

    TRY(request_query(req, &query));
    TRY(locate(req, &query, &visit));
    if (!session_read(req, visit.source, &visit.session))
        return signin_begin(req, visit.source, visit.path);
    return ask_and_show(req, &visit, "/internal/approvals/show");
}

static const struct error *decide(struct request *req)
{
    struct visit visit;
    struct form form;
    bool allowed;

    TRY(forms_read(req, &form));
    TRY(locate(req, &form, &visit));
    if (!session_read(req, visit.source, &visit.session))
        return page_redirect(req, visit.path, "");
    TRY(forms_check_token(req, &form, &visit.session, visit.id));
    TRY(forms_decision(req, &form, &allowed));
    request_note(req, LOG_TEXT("decision", allowed ? "allow" : "deny"));
    return ask_and_show(req, &visit,
                        allowed ? "/internal/approvals/approve" : "/internal/approvals/deny");
}

const struct route approval_page_routes[] = {
    {"GET", PAGE, guard_anyone, show_page, NULL},
    {"POST", PAGE, forms_guard, decide, NULL},
    {0},
};
