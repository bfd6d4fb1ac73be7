#include "services/user-verifier/consent.h"

#include "services/user-verifier/client_values.h"
#include "services/user-verifier/error_page.h"
#include "services/user-verifier/forms.h"
#include "services/user-verifier/grants.h"
#include "services/user-verifier/page.h"
#include "services/user-verifier/signin.h"
#include "services/user-verifier/trip.h"

static const struct error error_no_tenant = ERROR_KIND(
    403, "no_tenant",
    "This connection is made for an organization, and your sign-in names none. Join or select "
    "one, then sign in again.");

struct pending {
    const char *id;
    const cJSON *details;
    const struct endpoint *endpoint;
};

static const struct error *find_pending(struct request *req, const struct form *form,
                                        struct pending *out)
{
    TRY(forms_id(req, form, "request", &out->id));
    TRY(peer_ask(&verifier_of(req)->gateway, req->arena, "/internal/authorizations/show",
                 JSON(req->arena, J_TEXT("id", out->id)), &out->details));
    return trip_endpoint(req, out->details, &out->endpoint);
}

static const cJSON *providers_values(struct arena *arena, const struct endpoint *endpoint)
{
    cJSON *list = json_new_array(arena);

    for (size_t i = 0; endpoint->providers[i]; i++)
        json_add(arena, list, J_VALUE(NULL, grants_provider_values(arena, endpoint->providers[i])));
    return list;
}

static cJSON *describe_person(struct arena *arena, const struct pending *pending,
                              const struct session *session)
{
    return JSON(arena, J_TEXT("id", pending->id), J_TEXT("user_id", session->user_id),
                J_VALUE("claims", session->exact_claims),
                J_INT("signed_in_at_ms", session->signed_in_at_ms));
}

/* NULL if the endpoint has no picker. */
static const struct error *picker_values(struct request *req, const struct pending *pending,
                                         const struct session *session, const cJSON **out)
{
    const cJSON *reply;

    *out = NULL;
    if (!pending->endpoint->picker.backend)
        return NULL;
    TRY(peer_ask(&verifier_of(req)->gateway, req->arena, "/internal/authorizations/tenants",
                 describe_person(req->arena, pending, session), &reply));
    *out = JSON(req->arena, J_VALUE("choices", json_get(reply, "tenants")),
                J_BOOL("is_only", json_count(json_get(reply, "tenants")) == 1));
    return NULL;
}

/* Asked before any visit to a provider, so that nobody grants access only to be turned away. */
static const struct error *admit(struct request *req, const struct pending *pending,
                                 const struct session *session, bool *only_read)
{
    const cJSON *reply;

    if (!session_tenant(session, pending->endpoint))
        return error_because(req->arena, &error_no_tenant, "the ID token had no claim \"%s\"",
                             pending->endpoint->tenant_claim);
    TRY(peer_ask(&verifier_of(req)->gateway, req->arena, "/internal/authorizations/admit",
                 describe_person(req->arena, pending, session), &reply));
    *only_read = json_get_bool_or(reply, "only_read", false);
    return NULL;
}

static const struct error *show_form(struct request *req, const struct pending *pending,
                                     const struct session *session, const cJSON *account,
                                     bool only_read)
{
    const char *tenant = session_tenant(session, pending->endpoint);
    bool asks_to_write = json_get_bool_or(pending->details, "may_write", false);
    struct arena *arena = req->arena;
    const cJSON *picker;

    TRY(picker_values(req, pending, session, &picker));
    return page_respond(
        req, 200, "consent",
        JSON(arena, J_TEXT("title", "Allow access?"), J_TEXT("request", pending->id),
             J_TEXT("csrf", forms_token(req, session, "/auth/consent", pending->id)),
             J_VALUE("account", account), J_TEXT("tenant", tenant), J_VALUE("picker", picker),
             J_VALUE("client", client_values(arena, pending->details)),
             J_BOOL("may_write", asks_to_write && !only_read),
             J_BOOL("is_held_to_reading", asks_to_write && only_read),
             J_VALUE("providers", providers_values(arena, pending->endpoint))));
}

const struct error *consent_show_page(struct request *req)
{
    bool redirected = false;
    struct session session;
    struct pending pending;
    const struct error *error;
    bool only_read = false;
    struct form query;
    const char *path;
    cJSON *account;

    TRY(request_query(req, &query));
    TRY(find_pending(req, &query, &pending));
    path = trip_consent_path(req, pending.id);
    if (!session_read(req, pending.endpoint->source, &session))
        return signin_begin(req, pending.endpoint->source, path);
    account = signin_account_values(req, &session, path);
    error_page_offer_switch(req, account);
    error = admit(req, &pending, &session, &only_read);
    /* The session has outlived a user who was erased. */
    if (error && text_equal(error->code, "unknown_user"))
        return signin_begin(req, session.source, path);
    TRY(error);
    if (!form_get(&query, TRIP_RETURNED))
        TRY(trip_prepare_picker(req, &(struct trip){&session, pending.endpoint, "", pending.id},
                                &redirected));
    return redirected ? NULL : show_form(req, &pending, &session, account, only_read);
}

const struct error *consent_decide(struct request *req)
{
    struct session session;
    struct pending pending;
    const cJSON *reply;
    cJSON *approval;
    struct form form;
    struct trip trip;
    bool allowed;

    TRY(forms_read(req, &form));
    TRY(find_pending(req, &form, &pending));
    if (!session_read(req, pending.endpoint->source, &session))
        return page_redirect(req, trip_consent_path(req, pending.id), "");
    TRY(forms_check_token(req, &form, &session, pending.id));
    TRY(forms_decision(req, &form, &allowed));
    request_note(req, LOG_TEXT("decision", allowed ? "allow" : "deny"));

    trip = (struct trip){&session, pending.endpoint, session_tenant(&session, pending.endpoint),
                         pending.id};
    if (!allowed)
        return trip_return_to_client(req, &trip, false);
    approval = describe_person(req->arena, &pending, &session);
    json_add(req->arena, approval, J_TEXT("tenant", form_get(&form, "tenant")));
    /* A repeated field would read as missing, which here is the wider choice. */
    TRY(form_check_single(req->arena, &form, LIST("read_only")));
    json_add(req->arena, approval, J_BOOL("read_only", form_get(&form, "read_only") != NULL));
    TRY(peer_ask(&verifier_of(req)->gateway, req->arena, "/internal/authorizations/approve",
                 approval, &reply));
    return trip_continue(req, &trip, NULL);
}
