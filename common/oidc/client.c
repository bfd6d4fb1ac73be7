#include "common/oidc/client.h"

#include <string.h>

#include "common/base/percent.h"
#include "common/base/utf8.h"
#include "common/crypto/base64.h"
#include "common/http/form.h"
#include "common/http/url.h"
#include "common/oidc/jwt.h"

#define MAX_IDENTIFIER_BYTES 255
#define MAX_TOKEN_BYTES (16 * KIB)

const struct error error_invalid_grant =
    ERROR_KIND(400, "invalid_grant", "The identity provider refused the authorization.");
const struct error error_request_refused =
    ERROR_KIND(503, "temporarily_unavailable",
               "The identity provider refused the request. Try again shortly.");
const struct error error_answer_lost = ERROR_KIND(
    503, "temporarily_unavailable", "The identity provider did not answer. Try again shortly.");

const struct error *oauth_begin(const struct documents *documents, struct arena *arena,
                                const struct oauth_client *client, struct oauth_session *out)
{
    *out = (struct oauth_session){
        .arena = arena, .http = documents->http, .documents = documents, .client = client};
    return issuer_discover(documents, arena, &client->issuer, &out->server);
}

struct oauth_attempt oauth_attempt_new(struct arena *arena)
{
    return (struct oauth_attempt){secret_new(arena, ""), secret_new(arena, ""),
                                  secret_new(arena, "")};
}

cJSON *oauth_attempt_to_json(struct arena *arena, const struct oauth_attempt *attempt)
{
    return JSON(arena, J_TEXT("state", attempt->state.reveal),
                J_TEXT("nonce", attempt->nonce.reveal),
                J_TEXT("code_verifier", attempt->code_verifier.reveal));
}

struct oauth_attempt oauth_attempt_from_json(const cJSON *json)
{
    return (struct oauth_attempt){
        .state.reveal = json_get_text(json, "state"),
        .nonce.reveal = json_get_text(json, "nonce"),
        .code_verifier.reveal = json_get_text(json, "code_verifier"),
    };
}

/* OpenID Connect Core, section 11: without prompt=consent, offline_access may be ignored. */
static const char *choose_prompt(struct arena *arena, const struct oauth_client *client,
                                 const char *wanted)
{
    const char *usual =
        json_get_text_or(client->authorize_params, "prompt",
                         list_contains(client->scopes, "offline_access") ? "consent" : NULL);

    if (!wanted || text_has_word(usual, wanted))
        return usual;
    return usual ? text_format(arena, "%s %s", wanted, usual) : wanted;
}

const char *oauth_authorize_url(const struct oauth_session *session,
                                const struct oauth_attempt *attempt, const char *prompt)
{
    const struct oauth_client *client = session->client;
    struct arena *arena = session->arena;
    struct buf query = buf_new(arena);
    const cJSON *extra;

    buf_add(&query,
            FORM(arena, {"response_type", "code"}, {"client_id", client->id},
                 {"redirect_uri", client->redirect_uri},
                 {"scope", list_join(arena, client->scopes, " ")}, {"resource", client->resource},
                 {"state", attempt->state.reveal},
                 {"nonce", list_contains(client->scopes, "openid") ? attempt->nonce.reveal : NULL},
                 {"code_challenge", secret_digest(arena, attempt->code_verifier)},
                 {"code_challenge_method", "S256"},
                 {"prompt", choose_prompt(arena, client, prompt)}));
    cJSON_ArrayForEach(extra, client->authorize_params)
        if (!text_equal(extra->string, "prompt"))
            form_add(&query, extra->string, json_text(extra));
    return url_with_query(arena, session->server.authorization_endpoint, buf_text(&query));
}

/* RFC 6749 section 2.3.1: both halves are form-encoded first. */
static struct secret basic_credentials(struct arena *arena, const struct oauth_client *client)
{
    const char *pair = text_format(arena, "%s:%s", percent_encode(arena, str_of(client->id)),
                                   percent_encode(arena, str_of(client->secret.reveal)));

    return (struct secret){text_format(arena, "Basic %s", base64_encode(arena, str_of(pair)))};
}

const char *oauth_loggable_error(const char *code)
{
    return text_is_made_of(code, "abcdefghijklmnopqrstuvwxyz_", 40) ? code : "unreadable";
}

/* A server, or a proxy in front of it, can fail after it has acted. `code` may be NULL. */
static const struct error *failure_for(int status, const char *code)
{
    bool is_about_this_request =
        code && status != 429 &&
        !list_contains(LIST("invalid_client", "unauthorized_client", "server_error",
                            "temporarily_unavailable", "slow_down"),
                       code);

    if (status == 408 || status >= 500 || (status == 200 && !code))
        return &error_answer_lost;
    return is_about_this_request ? &error_request_refused : &error_unavailable;
}

static const struct error *post_form(const struct oauth_session *session, const char *url,
                                     const char *form, bool repeatable, const cJSON **out)
{
    const struct oauth_client *client = session->client;
    struct arena *arena = session->arena;
    struct http_call call = {
        .method = "POST",
        .url = url,
        .media_type = FORM_MEDIA_TYPE,
        .body = form,
        .max_reply_bytes = PROVIDER_MAX_REPLY_BYTES,
        .timeout_ms = PROVIDER_TIMEOUT_MS,
        .connect_timeout_ms = PROVIDER_CONNECT_TIMEOUT_MS,
        .repeatable = repeatable,
    };
    const struct error *error;
    struct http_reply reply;
    const char *code;

    if (session->server.wants_secret_in_body)
        call.body = text_format(
            arena, "%s&%s", form,
            FORM(arena, {"client_id", client->id}, {"client_secret", client->secret.reveal}));
    else
        call.authorization = basic_credentials(arena, client);
    error = http_send(session->http, arena, &call, &reply);
    if (error)
        return reply.sent ? error_wrap(arena, &error_answer_lost, error) : error;
    if (json_parse_object(arena, utf8_without_bom(reply.body), out))
        return error_because(arena, failure_for(reply.status, NULL), "%s answered %d without JSON",
                             url, reply.status);

    /* Servers send invalid_grant with 200, 400, 401 or 403, so the body decides. */
    code = json_get_text(*out, "error");
    if (text_equal(code, "invalid_grant") && reply.status < 500 && reply.status != 429)
        return &error_invalid_grant;
    if (code || reply.status != 200)
        return error_because(arena, failure_for(reply.status, code), "%s answered %d, %s", url,
                             reply.status, oauth_loggable_error(code));
    return NULL;
}

static struct secret token_in(const cJSON *reply, const char *name)
{
    const char *token = json_get_text(reply, name);

    return (struct secret){
        text_is_printable(token) && *token && strlen(token) <= MAX_TOKEN_BYTES ? token : NULL};
}

static const struct error *request_tokens(const struct oauth_session *session, const char *form,
                                          struct oauth_tokens *out)
{
    const cJSON *reply;

    TRY(post_form(session, session->server.token_endpoint, form, false, &reply));
    *out = (struct oauth_tokens){
        .access_token = token_in(reply, "access_token"),
        .refresh_token = token_in(reply, "refresh_token"),
        .id_token = token_in(reply, "id_token"),
    };
    /* Some servers send the number as a string. */
    if (!json_int(json_get(reply, "expires_in"), &out->expires_in) &&
        !str_to_int(str_of(json_get_text(reply, "expires_in")), INT32_MAX, &out->expires_in))
        out->expires_in = 0;
    if (out->expires_in < 0 || out->expires_in > INT32_MAX)
        out->expires_in = 0;
    if (!out->access_token.reveal ||
        !text_equal_nocase(json_get_text_or(reply, "token_type", "Bearer"), "Bearer"))
        return error_because(session->arena, &error_answer_lost, "%s sent no usable bearer token",
                             session->server.token_endpoint);
    return NULL;
}

const struct error *oauth_redeem_code(const struct oauth_session *session,
                                      const struct oauth_attempt *attempt, struct secret code,
                                      struct oauth_tokens *out)
{
    const char *form = FORM(session->arena, {"grant_type", "authorization_code"},
                            {"code", code.reveal}, {"redirect_uri", session->client->redirect_uri},
                            {"code_verifier", attempt->code_verifier.reveal},
                            {"resource", session->client->resource});

    return request_tokens(session, form, out);
}

const struct error *oauth_refresh(const struct oauth_session *session, struct secret refresh_token,
                                  struct oauth_tokens *out)
{
    const char *form =
        FORM(session->arena, {"grant_type", "refresh_token"},
             {"refresh_token", refresh_token.reveal}, {"resource", session->client->resource});

    return request_tokens(session, form, out);
}

const struct error *oauth_introspect(const struct oauth_session *session, struct secret token,
                                     const cJSON **out)
{
    const char *form =
        FORM(session->arena, {"token", token.reveal}, {"token_type_hint", "access_token"});

    if (!session->server.introspection_endpoint)
        return error_because(session->arena, &error_unavailable, "%s has no introspection endpoint",
                             session->client->issuer.url);
    return post_form(session, session->server.introspection_endpoint, form, true, out);
}

const struct error *oauth_verify_id_token(const struct oauth_session *session,
                                          const struct oauth_attempt *attempt,
                                          struct secret id_token, const cJSON **claims)
{
    struct arena *arena = session->arena;
    const char *client_id = session->client->id;
    const struct jwt_rules rules = {
        .issuer = session->client->issuer.url,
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

const struct error *oauth_identify(const struct oauth_session *session,
                                   const struct oauth_attempt *attempt,
                                   const struct oauth_tokens *tokens, const cJSON **claims)
{
    return oauth_verify_id_token(session, attempt, tokens->id_token, claims);
}

const char *oauth_identifier_claim(const cJSON *claims, const char *name)
{
    const cJSON *claim = json_get(claims, name);
    const char *text = json_text(claim) ? json_text(claim) : json_number_text(claim);

    return text && *text && strlen(text) <= MAX_IDENTIFIER_BYTES ? text : NULL;
}
