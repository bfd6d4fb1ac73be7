#include "services/user-verifier/grants.h"

#include "common/http/url.h"
#include "services/user-verifier/audit.h"
#include "services/user-verifier/confirmation.h"
#include "services/user-verifier/error_page.h"
#include "services/user-verifier/forms.h"
#include "services/user-verifier/page.h"
#include "services/user-verifier/signin.h"
#include "services/user-verifier/trip.h"

static const struct error error_user_mismatch = ERROR_KIND(
    403, "user_mismatch",
    "This link was made for someone else. If it came from your own assistant, switch to the "
    "account that you use there.");
static const struct error error_connect_failed = ERROR_KIND(
    502, "connect_failed",
    "The provider did not complete the connection. Open your assistant’s link again to retry.");

struct link {
    const char *id;
    const char *path;
    const char *user_id;
    const char *tenant;
    const struct endpoint *endpoint;
    const struct provider *provider;
};

static const char *host_of(struct arena *arena, const char *text)
{
    struct url url;

    return url_parse(arena, text, &url) ? url.host : NULL;
}

/* NULL unless the provider is an MCP server's own. */
static const cJSON *third_party_values(struct arena *arena, const struct provider *provider)
{
    const struct oauth_client *client = &provider->client;

    if (!provider->backend)
        return NULL;
    return JSON(arena, J_TEXT("server", host_of(arena, client->resource)),
                J_TEXT("destination", host_of(arena, client->issuer.authorize_url)));
}

const cJSON *grants_provider_values(struct arena *arena, const struct provider *provider)
{
    return JSON(arena, J_TEXT("title", provider->title),
                J_VALUE("third_party", third_party_values(arena, provider)),
                J_TEXT("scopes", list_join(arena, provider->client.scopes, ", ")));
}

static const struct error *find_provider(struct request *req, const cJSON *reply,
                                         const struct provider **out)
{
    *out = config_provider(verifier_of(req)->config, json_get_text(reply, "provider"));
    return *out ? NULL
                : error_because(req->arena, &error_unavailable,
                                "the provider is not in this replica's config");
}

static const struct error *find_link(struct request *req, const struct form *form, struct link *out)
{
    const cJSON *reply;

    TRY(forms_id(req, form, "link", &out->id));
    TRY(peer_ask(&verifier_of(req)->broker, req->arena, "/internal/links/show",
                 JSON(req->arena, J_TEXT("link", out->id)), &reply));
    out->path = text_format(req->arena, "/auth/connect?link=%s", out->id);
    out->user_id = json_get_text(reply, "user_id");
    out->tenant = json_get_text(reply, "tenant");
    TRY(trip_endpoint(req, reply, &out->endpoint));
    return find_provider(req, reply, &out->provider);
}

static const struct error *require_owner(struct request *req, const char *owner_id,
                                         const struct session *session, const char *path)
{
    if (text_equal(owner_id, session->user_id))
        return NULL;
    audit_attempt(req, (struct audit_attempt){.action = "grant.collect"});
    error_page_offer_switch(req, signin_account_values(req, session, path));
    return &error_user_mismatch;
}

static const struct error *show_outcome(struct request *req, const struct provider *provider,
                                        bool connected)
{
    return page_respond(req, 200, "connected",
                        JSON(req->arena,
                             J_TEXT("title", connected ? "You’re connected" : "Not connected"),
                             J_BOOL("connected", connected),
                             J_VALUE("provider", grants_provider_values(req->arena, provider))));
}

const struct error *grants_show_link(struct request *req)
{
    struct session session;
    struct form query;
    struct link link;

    TRY(request_query(req, &query));
    TRY(find_link(req, &query, &link));
    if (!session_read(req, link.endpoint->source, &session))
        return signin_begin(req, link.endpoint->source, link.path);
    TRY(require_owner(req, link.user_id, &session, link.path));
    return page_respond(
        req, 200, "connect",
        JSON(req->arena, J_TEXT("title", "Connect your account"), J_TEXT("link", link.id),
             J_TEXT("csrf", forms_token(req, &session, "/auth/connect", link.id)),
             J_TEXT("tenant", link.tenant),
             J_VALUE("account", signin_account_values(req, &session, link.path)),
             J_VALUE("provider", grants_provider_values(req->arena, link.provider))));
}

const struct error *grants_decide_link(struct request *req)
{
    struct session session;
    struct form form;
    struct link link;
    bool allowed;

    TRY(forms_read(req, &form));
    TRY(find_link(req, &form, &link));
    if (!session_read(req, link.endpoint->source, &session))
        return page_redirect(req, link.path, "");
    TRY(require_owner(req, link.user_id, &session, link.path));
    TRY(forms_check_token(req, &form, &session, link.id));
    TRY(forms_decision(req, &form, &allowed));
    if (!allowed) {
        audit_report_grant(req, link.endpoint,
                           JSON(req->arena, J_TEXT("outcome", "denied"),
                                J_TEXT("tenant", link.tenant),
                                J_TEXT("provider", link.provider->name)));
        return show_outcome(req, link.provider, false);
    }
    return trip_visit_provider(req, &(struct trip){&session, link.endpoint, link.tenant, NULL},
                               link.provider);
}

const struct error *grants_take_callback(struct request *req)
{
    struct arena *arena = req->arena;
    const cJSON *reply;
    struct form query;

    TRY(request_query(req, &query));
    TRY(form_check_single(arena, &query, LIST("iss", "code", "error")));
    if (!form_get(&query, "state"))
        return error_say(arena, &error_invalid,
                         "This link is incomplete or damaged: it needs one state.");
    TRY(peer_call(
        &verifier_of(req)->broker, arena, "/internal/flows/callback",
        JSON(arena, J_TEXT("provider", request_param(req, "provider")),
             J_TEXT("state", form_get(&query, "state")), J_TEXT("code", form_get(&query, "code")),
             J_TEXT("error", form_get(&query, "error")), J_TEXT("iss", form_get(&query, "iss"))),
        &reply));
    return page_redirect(req, "/auth/verify",
                         FORM(arena, {"flow_id", json_get_text(reply, "flow_id")}));
}

/* `ended` is the broker's account of a flow: {outcome, tenant, provider, authorization?}. */
static const struct error *go_on(struct request *req, const struct session *session,
                                 const struct endpoint *endpoint, const cJSON *ended)
{
    struct trip trip = {.session = session,
                        .endpoint = endpoint,
                        .tenant = json_get_text(ended, "tenant"),
                        .authorization = json_get_text(ended, "authorization")};
    const char *outcome = json_get_text(ended, "outcome");
    const struct provider *provider;

    TRY(find_provider(req, ended, &provider));
    if (!list_contains(LIST("connected", "denied", "failed"), outcome))
        return error_because(req->arena, &error_connect_failed, "the flow ended in %s", outcome);
    if (trip.authorization)
        return trip_continue(req, &trip, provider->name);
    return text_equal(outcome, "failed")
               ? &error_connect_failed
               : show_outcome(req, provider, text_equal(outcome, "connected"));
}

/* The user comes from a session, ours or the source's own verifier's, and from nowhere else. */
const struct error *grants_verify(struct request *req)
{
    const struct peer *broker = &verifier_of(req)->broker;
    const struct endpoint *endpoint;
    struct arena *arena = req->arena;
    struct session session;
    const char *flow_id;
    const cJSON *reply;
    struct form query;

    TRY(request_query(req, &query));
    TRY(forms_id(req, &query, "flow_id", &flow_id));
    TRY(peer_ask(broker, arena, "/internal/flows/show", JSON(arena, J_TEXT("flow_id", flow_id)),
                 &reply));
    TRY(trip_endpoint(req, reply, &endpoint));
    if (endpoint->source->verifier.url)
        return respond_redirect(req, url_with_query(arena, endpoint->source->verifier.url,
                                                    FORM(arena, {"flow_id", flow_id})));
    if (!session_read(req, endpoint->source, &session))
        return signin_begin(req, endpoint->source,
                            text_format(arena, "/auth/verify?flow_id=%s", flow_id));

    audit_attempt(req, (struct audit_attempt){.action = "grant.collect", .endpoint = endpoint});
    TRY(peer_call(broker, arena, "/internal/flows/confirm",
                  JSON(arena, J_TEXT("flow_id", flow_id), J_TEXT("user_id", session.user_id)),
                  &reply));
    audit_report_grant(req, endpoint, reply);
    return go_on(req, &session, endpoint, reply);
}

/* The id is no credential: the app's key and its word about the user open no session here. */
const struct error *grants_continue(struct request *req)
{
    const struct endpoint *endpoint;
    const cJSON *confirmation;
    struct session session;
    struct form query;
    const char *path;
    const char *id;

    TRY(request_query(req, &query));
    TRY(forms_id(req, &query, "id", &id));
    TRY(confirmation_find(req, id, NULL, &confirmation));
    TRY(trip_endpoint(req, confirmation, &endpoint));
    path = confirmation_path(req, id);
    if (!session_read(req, endpoint->source, &session))
        return signin_begin(req, endpoint->source, path);
    TRY(require_owner(req, json_get_text(confirmation, "user_id"), &session, path));

    TRY(confirmation_await(req, CONFIRMATION_MAX_WAIT_SECONDS, &confirmation));
    if (confirmation_is_pending(confirmation))
        return error_because(req->arena, &error_unavailable, "the code is still being redeemed");
    return go_on(req, &session, endpoint, confirmation);
}
