/* Who signed in. Declared in client.h. */
#include <string.h>

#include "common/oidc/back_channel.h"
#include "common/oidc/jwt.h"

#define MAX_IDENTIFIER_BYTES 255

const struct error *oauth_verify_id_token(const struct oauth_session *session,
                                          const struct oauth_attempt *attempt,
                                          struct secret id_token, const cJSON **claims)
{
    struct arena *arena = session->arena;
    const char *client_id = session->client->id;
    const struct jwt_rules rules = {
        .issuer = session->client->issuer.url,
        .issuer_alias = session->client->issuer.alias,
        .audiences = LIST(client_id),
        .documents = session->documents,
        .keys_url = session->server.jwks_uri,
        .came_from_issuer = true,
    };
    bool is_shared;
    struct jwt jwt;

    if (!id_token.reveal)
        return error_because(arena, &error_bad_jwt, "the provider sent no ID token");
    TRY(jwt_parse(arena, id_token, &jwt));
    TRY(jwt_verify(arena, &jwt, &rules));
    is_shared = json_count(json_get(jwt.claims, "aud")) > 1;
    if ((is_shared || json_get(jwt.claims, "azp")) &&
        !text_equal(json_get_text(jwt.claims, "azp"), client_id))
        return error_because(arena, &error_bad_jwt, "the ID token was issued to another client");
    if (!secret_equal(attempt->nonce, (struct secret){json_get_text(jwt.claims, "nonce")}))
        return error_because(arena, &error_bad_jwt, "the ID token has another nonce");
    *claims = jwt.claims;
    return NULL;
}

const struct error *oauth_ask_userinfo(const struct oauth_session *session,
                                       struct secret access_token, const cJSON **claims)
{
    const char *path = session->client->dialect.userinfo_path;
    const char *url = session->server.userinfo_endpoint;
    const cJSON *reply;

    if (!url)
        return error_because(session->arena, &error_unavailable, "%s has no userinfo_url",
                             session->client->issuer.url);
    TRY(back_channel_get(session, url, access_token, &reply));
    *claims = path ? json_at_path(session->arena, reply, path) : reply;
    if (json_kind(*claims) != JSON_OBJECT)
        return error_because(session->arena, &error_unavailable,
                             "the userinfo reply has no object at \"%s\"", path);
    return NULL;
}

const struct error *oauth_identify(const struct oauth_session *session,
                                   const struct oauth_attempt *attempt,
                                   const struct oauth_tokens *tokens, const cJSON **claims)
{
    const struct error *error;

    if (!issuer_is_plain(&session->client->issuer))
        return oauth_verify_id_token(session, attempt, tokens->id_token, claims);
    error = oauth_ask_userinfo(session, tokens->access_token, claims);
    if (error_is(error, &error_invalid_grant) || error_is(error, &error_request_refused))
        return error_wrap(session->arena, &error_bad_jwt, error);
    return error;
}

/* Anyone can type another's email address or phone number. Cognito spells the flag as text. */
static bool is_unverified(const cJSON *claims, const char *name)
{
    const cJSON *flag;

    cJSON_ArrayForEach(flag, claims)
        if (text_starts_with(flag->string, name) &&
            text_equal(flag->string + strlen(name), "_verified"))
            return cJSON_IsFalse(flag) || text_equal(json_text(flag), "false");
    return false;
}

const char *oauth_identifier_claim(const cJSON *claims, const char *name)
{
    const cJSON *claim = json_get(claims, name);
    const char *text = json_text(claim) ? json_text(claim) : json_number_text(claim);

    return text && *text && strlen(text) <= MAX_IDENTIFIER_BYTES && !is_unverified(claims, name)
               ? text
               : NULL;
}
