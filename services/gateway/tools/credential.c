#include "services/gateway/tools/credential.h"

#include "common/crypto/signing.h"
#include "services/gateway/tools/grants.h"

/* Its own type, so that nothing which takes ID tokens or access tokens takes it (RFC 8725, 3.11).
 */
#define ASSERTION_TYPE "tenantgate-assertion+jwt"

static const struct error *use_grant(struct call *call, struct grant grant)
{
    call->credential.token = grant.access_token;
    call->credential.grant_version = grant.version;
    return grant.access_token.reveal ? NULL : grants_demand(call, call->tool->backend->provider);
}

const struct error *credential_obtain(struct call *call)
{
    const struct backend *backend = call->tool->backend;
    struct grant grant;

    if (!backend->provider) {
        call->credential.token = backend->secret;
        return NULL;
    }
    TRY(grants_get(call, backend->provider, &grant));
    return use_grant(call, grant);
}

const struct error *credential_replace(struct call *call, bool *is_last)
{
    struct grant grant;

    TRY(grants_replace(call, call->tool->backend->provider, call->credential.grant_version,
                       &grant));
    *is_last = grant.is_fresh || call->credential.was_replaced;
    call->credential.was_replaced = true;
    return use_grant(call, grant);
}

static struct secret sign_assertion(const struct call *call)
{
    const struct backend *backend = call->tool->backend;
    const struct caller *caller = call->caller;
    int64_t now = clock_unix();
    const cJSON *claims = JSON(
        call->arena, J_TEXT("iss", config_of(call->req)->public_url),
        J_TEXT("aud", backend->assertion.audience), J_TEXT("sub", caller->subject),
        J_TEXT("idp", caller->endpoint->source->client.issuer.url),
        J_TEXT("tenant", *caller->tenant ? caller->tenant : NULL),
        J_TEXT("client_id", caller->client_id), J_TEXT("scope", caller->scopes), J_INT("iat", now),
        J_INT("exp", now + backend->assertion.seconds), J_TEXT("jti", random_id(call->arena)));

    return signing_make_jwt(gateway_of(call->req)->signing_keys, call->arena, ASSERTION_TYPE,
                            claims);
}

/* A copy, since the request may be sent again. NULL if the arena has failed. */
static const char *const *with_header(struct arena *arena, const char *const *headers,
                                      const char *name, struct secret value)
{
    size_t count = list_length(headers);
    const char **all = ARENA_ARRAY(arena, const char *, count + 2);

    if (!all)
        return NULL;
    for (size_t i = 0; i < count; i++)
        all[i] = headers[i];
    all[count] = TEXT_JOIN(arena, name, ": ", value.reveal);
    return all;
}

void credential_attach(struct call *call, struct http_call *request)
{
    const struct backend *backend = call->tool->backend;
    const char *header = backend->credential_header;
    bool is_assertion = backend->assertion.seconds;

    /* A new one for each attempt, so that a backend may refuse any that it has seen. */
    if (is_assertion)
        call->credential.token = sign_assertion(call);
    if (backend->provider || (is_assertion && text_equal_nocase(header, "Authorization")))
        request->authorization = http_bearer(call->arena, call->credential.token);
    else if (header)
        request->headers =
            with_header(call->arena, request->headers, header, call->credential.token);
}
