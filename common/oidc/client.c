#include "common/oidc/client.h"

#include <string.h>

#include "common/http/form.h"
#include "common/http/url.h"
#include "common/oidc/back_channel.h"

#define MAX_TOKEN_BYTES (16 * KIB)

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

const char *oauth_tokens_print(struct arena *arena, const struct oauth_tokens *tokens)
{
    return json_print(arena, JSON(arena, J_TEXT("access_token", tokens->access_token.reveal),
                                  J_TEXT("refresh_token", tokens->refresh_token.reveal)));
}

bool oauth_tokens_parse(struct arena *arena, const char *text, struct oauth_tokens *out)
{
    const cJSON *json;

    if (!text || json_parse_object(arena, str_of(text), &json))
        return false;
    *out = (struct oauth_tokens){
        .access_token.reveal = json_get_text(json, "access_token"),
        .refresh_token.reveal = json_get_text(json, "refresh_token"),
    };
    return true;
}

static const char *spell_prompt(const struct oauth_client *client, const char *prompt)
{
    if (!text_equal(prompt, "login"))
        return prompt;
    if (client->dialect.switch_prompt)
        return client->dialect.switch_prompt;
    return issuer_is_plain(&client->issuer) ? NULL : prompt;
}

/* OpenID Connect Core, section 11: without prompt=consent, offline_access may be ignored. */
static const char *choose_prompt(struct arena *arena, const struct oauth_client *client,
                                 const char *wanted)
{
    bool needs_consent =
        list_contains(client->scopes, "offline_access") && !client->dialect.without_consent_prompt;
    const char *usual =
        json_get_text_or(client->authorize_params, "prompt", needs_consent ? "consent" : NULL);

    if (!wanted || text_has_word(usual, wanted))
        return usual;
    return usual ? text_format(arena, "%s %s", wanted, usual) : wanted;
}

static void add_scopes(struct buf *query, const struct oauth_client *client)
{
    const struct oauth_dialect *dialect = &client->dialect;

    if (list_length(client->scopes))
        form_add(query, dialect->scope_param ? dialect->scope_param : "scope",
                 list_join(query->arena, client->scopes,
                           dialect->scope_delimiter ? dialect->scope_delimiter : " "));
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
                 {"redirect_uri", client->redirect_uri}, {"resource", client->resource},
                 {"state", attempt->state.reveal},
                 {"nonce", list_contains(client->scopes, "openid") ? attempt->nonce.reveal : NULL},
                 {"prompt", choose_prompt(arena, client, spell_prompt(client, prompt))}));
    add_scopes(&query, client);
    if (!client->dialect.without_pkce) {
        form_add(&query, "code_challenge", secret_digest(arena, attempt->code_verifier));
        form_add(&query, "code_challenge_method", "S256");
    }
    cJSON_ArrayForEach(extra, client->authorize_params)
        if (!text_equal(extra->string, "prompt"))
            form_add(&query, extra->string, json_text(extra));
    return url_with_query(arena, session->server.authorization_endpoint, buf_text(&query));
}

static struct secret token_in(const cJSON *reply, const char *name)
{
    const char *token = json_get_text(reply, name);

    return (struct secret){
        text_is_printable(token) && *token && strlen(token) <= MAX_TOKEN_BYTES ? token : NULL};
}

/* 0 unless the reply has a sensible one. Forms and some JSON have it as a string. */
static int64_t lifetime_in(const cJSON *reply)
{
    const cJSON *member = json_get(reply, "expires_in");
    int64_t seconds;

    if (!json_int(member, &seconds) && !str_to_int(str_of(json_text(member)), INT32_MAX, &seconds))
        return 0;
    return seconds > 0 && seconds <= INT32_MAX ? seconds : 0;
}

/* Slack's bearer tokens have the type of their owner. */
static bool is_bearer(const struct oauth_session *session, const cJSON *reply)
{
    const char *type = json_get_text_or(reply, "token_type", "Bearer");

    return text_equal_nocase(type, "Bearer") ||
           (issuer_is_plain(&session->client->issuer) && list_contains(LIST("user", "bot"), type));
}

static const struct error *read_tokens(const struct oauth_session *session, const cJSON *reply,
                                       struct oauth_tokens *out)
{
    *out = (struct oauth_tokens){
        .access_token = token_in(reply, "access_token"),
        .refresh_token = token_in(reply, "refresh_token"),
        .id_token = token_in(reply, "id_token"),
        .expires_in = lifetime_in(reply),
    };
    if (!out->access_token.reveal || !is_bearer(session, reply))
        return error_because(session->arena, &error_answer_lost, "%s sent no usable bearer token",
                             session->server.token_endpoint);
    return NULL;
}

static const struct error *ask_for_tokens(const struct oauth_session *session, const char *grant,
                                          const cJSON **reply)
{
    struct buf form = buf_new(session->arena);
    const cJSON *extra;

    buf_add(&form, grant);
    form_add(&form, "resource", session->client->resource);
    cJSON_ArrayForEach(extra, session->client->token_params)
        form_add(&form, extra->string, json_text(extra));
    return back_channel_post(session, session->server.token_endpoint, buf_text(&form), false,
                             reply);
}

const struct error *oauth_redeem_code(const struct oauth_session *session,
                                      const struct oauth_attempt *attempt, struct secret code,
                                      struct oauth_tokens *out)
{
    const struct oauth_client *client = session->client;
    const char *path = client->dialect.token_path;
    const char *verifier = client->dialect.without_pkce ? NULL : attempt->code_verifier.reveal;
    const cJSON *reply;

    TRY(ask_for_tokens(session,
                       FORM(session->arena, {"grant_type", "authorization_code"},
                            {"code", code.reveal}, {"redirect_uri", client->redirect_uri},
                            {"code_verifier", verifier}),
                       &reply));
    /* A token beside the nested one is someone else's, such as a bot's, and never stands in. */
    return read_tokens(session, path ? json_at_path(session->arena, reply, path) : reply, out);
}

const struct error *oauth_refresh(const struct oauth_session *session, struct secret refresh_token,
                                  struct oauth_tokens *out)
{
    const cJSON *nested;
    const cJSON *reply;

    TRY(ask_for_tokens(session,
                       FORM(session->arena, {"grant_type", "refresh_token"},
                            {"refresh_token", refresh_token.reveal}),
                       &reply));
    /* This reply is about one token, and so Slack does not nest it. */
    nested = json_at_path(session->arena, reply, session->client->dialect.token_path);
    return read_tokens(session, json_get(nested, "access_token") ? nested : reply, out);
}

static const struct error *redeem_made_up_code(const struct oauth_session *session)
{
    struct oauth_attempt attempt = oauth_attempt_new(session->arena);
    struct oauth_tokens tokens;

    TRY(oauth_redeem_code(session, &attempt, secret_new(session->arena, ""), &tokens));
    return error_because(session->arena, &error_unavailable, "%s gave a token for a made-up code",
                         session->server.token_endpoint);
}

const struct error *oauth_check_client(const struct oauth_session *session, bool *is_proven)
{
    const struct error *error = redeem_made_up_code(session);
    struct oauth_client wrong_client = *session->client;
    struct oauth_session wrong_session = *session;

    *is_proven = false;
    if (!error_is(error, &error_invalid_grant) && !error_is(error, &error_request_refused))
        return error;
    wrong_client.secret = secret_new(session->arena, "");
    wrong_session.client = &wrong_client;
    *is_proven = error_is(redeem_made_up_code(&wrong_session), &error_client_refused);
    return NULL;
}

const struct error *oauth_introspect(const struct oauth_session *session, struct secret token,
                                     const cJSON **out)
{
    const char *form =
        FORM(session->arena, {"token", token.reveal}, {"token_type_hint", "access_token"});

    if (!session->server.introspection_endpoint)
        return error_because(session->arena, &error_unavailable, "%s has no introspection endpoint",
                             session->client->issuer.url);
    return back_channel_post(session, session->server.introspection_endpoint, form, true, out);
}

const struct error *oauth_revoke(const struct oauth_session *session, struct secret token,
                                 const char *type)
{
    return back_channel_revoke(
        session, FORM(session->arena, {"token", token.reveal}, {"token_type_hint", type}));
}
