#include "cli/client/login.h"

#include "cli/client/loopback.h"
#include "common/base/clock.h"
#include "common/base/percent.h"
#include "common/base/utf8.h"
#include "common/crypto/base64.h"

#define CLIENT_NAME "Tenantgate CLI"
#define MAX_REASON_CHARS 300

static const struct error *refusal(struct arena *arena, const char *what, const char *code,
                                   const char *description)
{
    return error_say(arena, &error_not_signed_in, "%s was refused: %s%s%s", what,
                     utf8_label(arena, code, MAX_REASON_CHARS), description ? ": " : "",
                     utf8_label(arena, description, MAX_REASON_CHARS));
}

/* *out is NULL if a success has no JSON body. */
static const struct error *post(const struct remote *remote, const char *what,
                                struct http_call call, const cJSON **out)
{
    struct http_reply reply;
    const char *code;

    call.method = "POST";
    TRY(remote_send(remote, call, &reply));
    if (json_parse_object(remote->arena, reply.body, out))
        *out = NULL;
    code = json_get_text(*out, "error");
    if (reply.status / 100 == 2 && !code)
        return NULL;
    if (!code || reply.status >= 500 || reply.status == 429)
        return remote_wrong_status(remote, call.url, reply.status, 200);
    return refusal(remote->arena, what, code, json_get_text(*out, "error_description"));
}

static const struct error *post_as_client(const struct remote *remote, const struct login *login,
                                          const char *what, struct http_call call,
                                          const cJSON **out)
{
    struct arena *arena = remote->arena;
    const char *secret = login->client_secret.reveal;

    if (secret && !login->sends_secret_in_body) {
        const char *pair =
            text_format(arena, "%s:%s", percent_encode(arena, str_of(login->client_id)),
                        percent_encode(arena, str_of(secret)));

        call.authorization.reveal =
            text_format(arena, "Basic %s", base64_encode(arena, str_of(pair)));
    } else {
        call.body =
            text_format(arena, "%s&%s", call.body,
                        FORM(arena, {"client_id", login->client_id}, {"client_secret", secret}));
    }
    call.media_type = FORM_MEDIA_TYPE;
    return post(remote, what, call, out);
}

static const struct error *get_tokens(const struct remote *remote, struct login *login,
                                      const char *what, const char *form)
{
    const char *access_token;
    const cJSON *reply;
    int64_t seconds;

    TRY(post_as_client(remote, login, what,
                       (struct http_call){.url = login->token_endpoint, .body = form}, &reply));
    access_token = json_get_text_or(reply, "access_token", "");
    if (!*access_token || !text_is_printable(access_token) ||
        !text_equal_nocase(json_get_text(reply, "token_type"), "Bearer"))
        return error_say(remote->arena, &error_setup, "%s gave no bearer token",
                         login->token_endpoint);
    seconds = json_get_int_or(reply, "expires_in", 0);
    login->access_token.reveal = access_token;
    login->refresh_token.reveal =
        json_get_text_or(reply, "refresh_token", login->refresh_token.reveal);
    login->expires_at = seconds > 0 && seconds < INT32_MAX ? clock_unix() + seconds : 0;
    return NULL;
}

/* RFC 7591. Once for each sign-in, since some servers hold a client to its redirect's port. */
static const struct error *register_client(const struct remote *remote,
                                           const struct discovery *server, const char *redirect_uri,
                                           struct login *login)
{
    struct arena *arena = remote->arena;
    const cJSON *client =
        JSON(arena, J_TEXT("client_name", CLIENT_NAME), J_TEXT("application_type", "native"),
             J_LIST("redirect_uris", LIST(redirect_uri)),
             J_LIST("grant_types", LIST("authorization_code", "refresh_token")),
             J_LIST("response_types", LIST("code")), J_TEXT("token_endpoint_auth_method", "none"),
             J_TEXT("scope", login->scope));
    struct http_call call = {.url = server->registration_endpoint,
                             .media_type = "application/json",
                             .body = json_print(arena, client)};
    const char *method;

    if (!call.url)
        return error_say(arena, &error_not_signed_in,
                         "%s does not register clients; give a client id whose redirect URI is "
                         "http://127.0.0.1/callback",
                         server->issuer);
    TRY(post(remote, "registration", call, &client));
    method = json_get_text(client, "token_endpoint_auth_method");
    login->client_id = json_get_text(client, "client_id");
    if (!text_equal(method, "none"))
        login->client_secret.reveal = json_get_text(client, "client_secret");
    login->sends_secret_in_body = text_equal(method, "client_secret_post");
    return login->client_id ? NULL
                            : error_say(arena, &error_setup, "%s gave no client_id", call.url);
}

static const char *choose_scope(struct arena *arena, const struct discovery *server)
{
    const cJSON *offered = json_get(server->server_metadata, "scopes_supported");

    if (!str_of(server->scope).len)
        return NULL;
    if (json_has_text(offered, "offline_access") && !text_has_word(server->scope, "offline_access"))
        return text_format(arena, "%s offline_access", server->scope);
    return server->scope;
}

/* OpenID Connect Core, section 11: without prompt=consent, offline_access may be ignored. */
static const char *choose_prompt(struct arena *arena, const char *scope, const char *wanted)
{
    return text_has_word(scope, "offline_access") ? list_join(arena, LIST("consent", wanted), " ")
                                                  : wanted;
}

static const struct error *read_answer(struct arena *arena, const struct discovery *server,
                                       const struct form *answer, struct secret *code)
{
    const char *iss = form_get(answer, "iss");

    /* RFC 9207 section 2.4: not even an error is believed before this. */
    if (iss ? !text_equal(iss, server->issuer) : server->sends_iss)
        return error_say(arena, &error_not_signed_in,
                         "the browser's answer does not name %s as its issuer", server->issuer);
    code->reveal = form_get(answer, "code");
    if (form_get(answer, "error"))
        return refusal(arena, "the sign-in", form_get(answer, "error"),
                       form_get(answer, "error_description"));
    if (!code->reveal)
        return error_say(arena, &error_not_signed_in, "the browser's answer has no code");
    return NULL;
}

static const struct error *authorize(const struct remote *remote, const struct discovery *server,
                                     const struct login_settings *settings,
                                     struct loopback *loopback, struct secret state,
                                     struct login *login)
{
    struct arena *arena = remote->arena;
    const char *redirect_uri = loopback_redirect_uri(loopback);
    struct secret verifier = secret_new(arena, "");
    struct secret code;
    struct form answer;
    const char *url;

    if (!login->client_id)
        TRY(register_client(remote, server, redirect_uri, login));
    url = url_with_query(arena, server->authorization_endpoint,
                         FORM(arena, {"response_type", "code"}, {"client_id", login->client_id},
                              {"redirect_uri", redirect_uri}, {"scope", login->scope},
                              {"resource", login->resource}, {"state", state.reveal},
                              {"code_challenge", secret_digest(arena, verifier)},
                              {"code_challenge_method", "S256"},
                              {"prompt", choose_prompt(arena, login->scope, settings->prompt)}));
    TRY(error_if_arena_failed(arena));
    settings->visit(arena, url);
    if (!loopback_wait(loopback, clock_ms() + (int64_t)LOGIN_WAIT_SECONDS * 1000, &answer))
        return error_say(arena, &error_not_signed_in, "nobody signed in within %d seconds",
                         LOGIN_WAIT_SECONDS);
    TRY(read_answer(arena, server, &answer, &code));
    return get_tokens(remote, login, "the code",
                      FORM(arena, {"grant_type", "authorization_code"}, {"code", code.reveal},
                           {"redirect_uri", redirect_uri}, {"code_verifier", verifier.reveal},
                           {"resource", login->resource}));
}

const struct error *login_in_browser(const struct remote *remote, const struct discovery *server,
                                     const struct login_settings *settings, struct login *out)
{
    struct secret state = secret_new(remote->arena, "");
    struct loopback *loopback;
    const struct error *error;

    *out = (struct login){
        .resource = server->resource,
        .scope = choose_scope(remote->arena, server),
        .token_endpoint = server->token_endpoint,
        .revocation_endpoint = server->revocation_endpoint,
        .client_id = settings->client_id,
    };
    TRY(loopback_open(remote->arena, settings->port, state, &loopback));
    error = authorize(remote, server, settings, loopback, state, out);
    loopback_close(loopback);
    return error;
}

const struct error *login_refresh(const struct remote *remote, struct login *login)
{
    if (!login->refresh_token.reveal)
        return error_say(remote->arena, &error_not_signed_in, "the sign-in has expired");
    return get_tokens(remote, login, "the refresh token",
                      FORM(remote->arena, {"grant_type", "refresh_token"},
                           {"refresh_token", login->refresh_token.reveal},
                           {"resource", login->resource}));
}

static const struct error *revoke_token(const struct remote *remote, const struct login *login,
                                        const char *kind, struct secret token)
{
    struct http_call call = {
        .url = login->revocation_endpoint,
        .body = FORM(remote->arena, {"token", token.reveal}, {"token_type_hint", kind}),
        .repeatable = true,
    };
    const cJSON *reply;

    return post_as_client(remote, login, "revocation", call, &reply);
}

const struct error *login_revoke(const struct remote *remote, const struct login *login)
{
    const struct error *error;

    if (!login->revocation_endpoint)
        return error_say(remote->arena, &error_not_found, "the server does not revoke tokens");
    if (login->refresh_token.reveal)
        TRY(revoke_token(remote, login, "refresh_token", login->refresh_token));
    error = revoke_token(remote, login, "access_token", login->access_token);
    /* A server need only be able to revoke refresh tokens. */
    return login->refresh_token.reveal ? NULL : error;
}
