#include "services/user-verifier/error_page.h"

#include "services/user-verifier/page.h"

#define REFERENCE_CHARS 32

/* A message here replaces the error's own, which was written for a developer. */
static const struct wording {
    const char *code;
    const char *title;
    const char *message;
} wordings[] = {
    {"not_found", "Page not found", "There is no page at this address."},
    {"temporarily_unavailable", "We can’t do this right now",
     "Something on our side isn’t answering. Wait a moment, then try again."},
    {"too_many_requests", "Too many attempts",
     "Too many attempts have come from your network. Try again in a few minutes."},
    {"invalid_client", "We don’t recognize this app",
     "Remove this connection from your assistant and add it again. That makes the app introduce "
     "itself afresh."},
    {"invalid_redirect_uri", "This link isn’t safe to follow",
     "It would send you somewhere that the app has not registered, so we stopped here."},
    {"invalid_target", "This address isn’t one of ours",
     "Check the MCP URL in your assistant, then connect again."},
    {"user_mismatch", "This is for a different account", NULL},
    {"tenant_mismatch", "This is for a different organization", NULL},
    {"connection_refused", "This app can’t be connected", NULL},
    {"no_tenant", "You need an organization", NULL},
    {"link_expired", "This link has expired", NULL},
    {"flow_expired", "This step has expired", NULL},
    {"request_expired", "This request has expired", NULL},
    {"unknown_user", "Your sign-in has expired", NULL},
    {"form_expired", "This page has expired", NULL},
    {"sign_in_expired", "Your sign-in has expired", NULL},
    {"sign_in_failed", "We couldn’t sign you in", NULL},
};

static const struct wording *wording_for(const char *code)
{
    static const struct wording usual = {NULL, "That didn’t work", NULL};

    for (size_t i = 0; i < COUNT_OF(wordings); i++)
        if (text_equal(wordings[i].code, code))
            return &wordings[i];
    return &usual;
}

static const struct error *show(struct request *req, const struct error *error,
                                const char *reference)
{
    const struct wording *wording = wording_for(error->code);

    return page_respond(
        req, error->status, "error",
        JSON(req->arena, J_TEXT("title", wording->title),
             J_TEXT("message", wording->message ? wording->message : error->message),
             J_TEXT("code", error->code), J_TEXT("reference", reference),
             J_VALUE("account", req->principal)));
}

void error_page_offer_switch(struct request *req, cJSON *account)
{
    req->principal = account;
}

void error_page_render(struct request *req, const struct error *error)
{
    show(req, error, req->id);
}

const struct error *error_page_show(struct request *req)
{
    struct error error = ERROR_KIND(
        400, "invalid_request",
        "The app sent a request that we can’t accept. Try connecting again from your assistant.");
    const char *reference;
    struct form query;

    TRY(request_query(req, &query));
    if (wording_for(form_get(&query, "code"))->message)
        error.code = form_get(&query, "code");
    reference = form_get(&query, "reference");
    return show(req, &error,
                text_is_made_of(reference, "0123456789abcdef", REFERENCE_CHARS) ? reference
                                                                                : req->id);
}
