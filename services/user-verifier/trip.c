#include "services/user-verifier/trip.h"

#include "services/user-verifier/page.h"
#include "services/user-verifier/signin.h"

const char *trip_consent_path(struct request *req, const char *authorization)
{
    return text_format(req->arena, "/auth/consent?request=%s", authorization);
}

const struct error *trip_endpoint(struct request *req, const cJSON *reply,
                                  const struct endpoint **out)
{
    *out = config_endpoint(verifier_of(req)->config, json_get_text(reply, "endpoint"));
    return *out ? NULL
                : error_because(req->arena, &error_unavailable,
                                "the endpoint is not in this replica's config");
}

static const struct error *ask_broker(struct request *req, const char *path,
                                      const struct trip *trip, const struct provider *provider,
                                      const cJSON **reply)
{
    const cJSON *body =
        JSON(req->arena, J_TEXT("user_id", trip->session->user_id),
             J_TEXT("subject", trip->session->subject), J_TEXT("tenant", trip->tenant),
             J_TEXT("tenant_claim", str_of(trip->endpoint->tenant_claim).data),
             J_TEXT("provider", provider->name), J_TEXT("endpoint", trip->endpoint->name),
             J_TEXT("authorization", trip->authorization));

    return peer_ask(&verifier_of(req)->broker, req->arena, path, body, reply);
}

const struct error *trip_visit_provider(struct request *req, const struct trip *trip,
                                        const struct provider *provider)
{
    const cJSON *flow;

    TRY(ask_broker(req, "/internal/flows", trip, provider, &flow));
    return respond_redirect(req, json_get_text(flow, "url"));
}

const struct error *trip_return_to_client(struct request *req, const struct trip *trip,
                                          bool allowed)
{
    const cJSON *reply;

    TRY(peer_call(&verifier_of(req)->gateway, req->arena,
                  allowed ? "/internal/authorizations/complete" : "/internal/authorizations/deny",
                  JSON(req->arena, J_TEXT("id", trip->authorization),
                       J_TEXT("user_id", trip->session->user_id), J_TEXT("tenant", trip->tenant)),
                  &reply));
    return respond_redirect(req, json_get_text(reply, "redirect_to"));
}

static const struct error *collect_if_missing(struct request *req, const struct trip *trip,
                                              const struct provider *provider, bool *redirected)
{
    const cJSON *grant;

    TRY(ask_broker(req, "/internal/grants/check", trip, provider, &grant));
    if (json_get_int_or(grant, "refused_at_ms", 0) >= trip->session->signed_in_at_ms) {
        /* The provider has turned this user away since the session began, so the session proves
         * nothing any more, and a connection made from it would be ended at its first call. */
        TRY(signin_begin(req, trip->session->source, trip_consent_path(req, trip->authorization)));
        *redirected = true;
    } else if (!json_get_bool_or(grant, "connected", false)) {
        TRY(trip_visit_provider(req, trip, provider));
        *redirected = true;
    }
    return NULL;
}

const struct error *trip_prepare_picker(struct request *req, const struct trip *trip,
                                        bool *redirected)
{
    const struct backend *backend = trip->endpoint->picker.backend;

    return backend && backend->provider
               ? collect_if_missing(req, trip, backend->provider, redirected)
               : NULL;
}

static const struct error *collect_from(struct request *req, const struct trip *trip,
                                        const char *done)
{
    const struct provider **provider = trip->endpoint->providers;
    bool redirected = false;

    for (const struct provider **earlier = provider; *earlier; earlier++)
        if (text_equal((*earlier)->name, done))
            provider = earlier + 1;
    for (; *provider && !redirected; provider++) {
        const struct error *error =
            (*provider)->tied_to ? collect_if_missing(req, trip, *provider, &redirected) : NULL;

        /* Signing in still succeeds, and a tool call will offer a link later. */
        if (error)
            log_failure(LOG_WARN, "going on without a grant", error);
    }
    return redirected ? NULL : trip_return_to_client(req, trip, true);
}

const struct error *trip_continue(struct request *req, const struct trip *trip, const char *done)
{
    const cJSON *pending;

    if (!done || !trip->endpoint->picker.backend)
        return collect_from(req, trip, done);
    TRY(peer_ask(&verifier_of(req)->gateway, req->arena, "/internal/authorizations/show",
                 JSON(req->arena, J_TEXT("id", trip->authorization)), &pending));
    if (json_get(pending, "user_id"))
        return collect_from(req, trip, done);
    return page_redirect(req, trip_consent_path(req, trip->authorization), TRIP_RETURNED "=1");
}
