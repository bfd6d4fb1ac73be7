/* Dynamic client registration (RFC 7591). Declared in client.h. */
#include <string.h>

#include "common/http/form.h"
#include "common/oidc/back_channel.h"

#define MAX_CREDENTIAL_BYTES (2 * KIB)

enum oauth_client_auth oauth_auth_for(const char *method)
{
    return list_contains(LIST("client_secret_post", "none"), method) ? OAUTH_AUTH_BODY
                                                                     : OAUTH_AUTH_BASIC;
}

static bool is_credential(const char *text)
{
    return text_is_printable(text) && *text && strlen(text) <= MAX_CREDENTIAL_BYTES;
}

const struct error *oauth_register(const struct oauth_session *session, const char *url,
                                   const cJSON *metadata, struct oauth_registration *out)
{
    struct arena *arena = session->arena;
    const char *asked = json_get_text(metadata, "token_endpoint_auth_method");
    const cJSON *reply;

    TRY(back_channel_post_json(session, url, metadata, &reply));
    /* Section 3.2.1: the server may have chosen otherwise than we asked. */
    *out = (struct oauth_registration){
        .id = json_get_text(reply, "client_id"),
        .secret.reveal = json_get_text(reply, "client_secret"),
        .auth_method = json_get_text_or(reply, "token_endpoint_auth_method", asked),
        .expires_at = json_get_int_or(reply, "client_secret_expires_at", 0),
    };
    if (!list_contains(LIST("client_secret_basic", "client_secret_post", "none"), out->auth_method))
        return error_because(arena, &error_unavailable,
                             "%s chose a token_endpoint_auth_method that we lack", url);
    if (text_equal(out->auth_method, "none") || !str_of(out->secret.reveal).len)
        *out = (struct oauth_registration){.id = out->id, .auth_method = "none"};
    if (!is_credential(out->id) || (out->secret.reveal && !is_credential(out->secret.reveal)))
        return error_because(arena, &error_unavailable,
                             "%s sent no client_id or secret of up to %zu ASCII characters", url,
                             (size_t)MAX_CREDENTIAL_BYTES);
    return NULL;
}

bool oauth_client_is_unknown(const struct oauth_session *session)
{
    struct arena *arena = session->arena;
    const char *form = FORM(
        arena, {"grant_type", "authorization_code"}, {"code", secret_new(arena, "").reveal},
        {"code_verifier", secret_new(arena, "").reveal},
        {"redirect_uri", session->client->redirect_uri}, {"resource", session->client->resource});

    return text_equal(back_channel_refusal(session, session->server.token_endpoint, form),
                      "invalid_client");
}
