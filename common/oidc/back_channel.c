#include "common/oidc/back_channel.h"

#include "common/base/percent.h"
#include "common/base/utf8.h"
#include "common/crypto/base64.h"
#include "common/http/form.h"

const struct error error_invalid_grant =
    ERROR_KIND(400, "invalid_grant", "The identity provider refused the authorization.");
const struct error error_request_refused =
    ERROR_KIND(503, "temporarily_unavailable",
               "The identity provider refused the request. Try again shortly.");
const struct error error_client_refused =
    ERROR_KIND(503, "temporarily_unavailable",
               "The identity provider refused this server's credentials. Try again later.");
const struct error error_answer_lost = ERROR_KIND(
    503, "temporarily_unavailable", "The identity provider did not answer. Try again shortly.");

/* Any other code is a refusal of the one request. */
static const struct {
    const char *code;
    const struct error *kind;
} meanings[] = {
    {"invalid_grant", &error_invalid_grant},
    {"invalid_client", &error_client_refused},
    {"unauthorized_client", &error_client_refused},
    {"server_error", &error_unavailable},
    {"temporarily_unavailable", &error_unavailable},
    {"slow_down", &error_unavailable},
    /* GitHub's */
    {"bad_verification_code", &error_invalid_grant},
    {"bad_refresh_token", &error_invalid_grant},
    {"incorrect_client_credentials", &error_client_refused},
    /* Slack's */
    {"invalid_code", &error_invalid_grant},
    {"invalid_refresh_token", &error_invalid_grant},
    {"token_revoked", &error_invalid_grant},
    {"account_inactive", &error_invalid_grant},
    {"invalid_client_id", &error_client_refused},
    {"bad_client_secret", &error_client_refused},
    {"ratelimited", &error_unavailable},
    {"service_unavailable", &error_unavailable},
    {"internal_error", &error_answer_lost},
    {"fatal_error", &error_answer_lost},
};

struct answer {
    int status;
    bool is_empty;
    const cJSON *object; /* NULL if the body is neither JSON nor a form */
    const char *code; /* NULL unless the body reports an error, which it may do with any status */
};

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

static const cJSON *form_as_object(struct arena *arena, struct str body)
{
    cJSON *object = json_new_object(arena);
    struct form form;

    if (form_parse(arena, str_trim(body), &form))
        return NULL;
    /* form_get leaves out a field that is repeated. */
    for (const struct form_field *field = form.fields; field < form.fields + form.count; field++)
        json_add(arena, object, J_TEXT(field->name, form_get(&form, field->name)));
    return object;
}

/* Forms come under several media types, so the content decides. */
static const cJSON *parse_body(struct arena *arena, struct str body)
{
    const cJSON *object;

    if (!json_parse_object(arena, body, &object))
        return object;
    object = form_as_object(arena, body);
    return json_get(object, "access_token") || json_get(object, "error") ? object : NULL;
}

static const char *error_code_in(const cJSON *object)
{
    const cJSON *error = json_get(object, "error");

    /* Okta reports an unknown client as its management API would. */
    if (!error && text_equal(json_get_text(object, "errorCode"), "invalid_client"))
        return "invalid_client";
    if (json_text(error) && *json_text(error))
        return json_text(error);
    return json_kind(error) == JSON_OBJECT || !json_get_bool_or(object, "ok", true) ? "unreadable"
                                                                                    : NULL;
}

static const struct error *exchange(const struct oauth_session *session, struct http_call call,
                                    struct answer *out)
{
    struct arena *arena = session->arena;
    const struct error *error;
    struct http_reply reply;

    call.max_reply_bytes = PROVIDER_MAX_REPLY_BYTES;
    call.timeout_ms = PROVIDER_TIMEOUT_MS;
    call.connect_timeout_ms = PROVIDER_CONNECT_TIMEOUT_MS;
    error = http_send(session->http, arena, &call, &reply);
    if (error)
        return reply.sent ? error_wrap(arena, &error_answer_lost, error) : error;
    out->status = reply.status;
    out->is_empty = !reply.body.len;
    out->object = parse_body(arena, utf8_without_bom(reply.body));
    out->code = error_code_in(out->object);
    return NULL;
}

/* What an answer means whoever we asked as. NULL if it is good, or if that is not enough to tell.
 */
static const struct error *usual_meaning(const struct oauth_dialect *dialect,
                                         const struct answer *answer)
{
    /* A server, or a proxy in front of it, can fail after it has acted. */
    if (answer->status == 408 || answer->status >= 500 ||
        (answer->status == 200 && !answer->object))
        return &error_answer_lost;
    if (answer->status == 429)
        return &error_unavailable;
    if (list_contains(dialect->invalid_grant_errors, answer->code))
        return &error_invalid_grant;
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (text_equal(answer->code, meanings[i].code))
            return meanings[i].kind;
    return NULL;
}

static const struct error *meaning_for_client(const struct oauth_dialect *dialect,
                                              const struct answer *answer)
{
    TRY(usual_meaning(dialect, answer));
    /* RFC 6749 section 5.2 keeps 401 for the client. Auth0 calls it access_denied. */
    if (answer->status == 401 && (!answer->code || text_equal(answer->code, "access_denied")))
        return &error_client_refused;
    /* A proxy could have sent this too, so it signs nobody out unless the operator says so. */
    if (answer->status == 400 && answer->is_empty)
        return dialect->empty_400_is_invalid_grant ? &error_invalid_grant : &error_request_refused;
    if (answer->code)
        return &error_request_refused;
    return answer->status == 200 ? NULL : &error_unavailable;
}

static const struct error *meaning_for_user(const struct oauth_dialect *dialect,
                                            const struct answer *answer)
{
    TRY(usual_meaning(dialect, answer));
    /* RFC 6750 section 3.1, and Slack's way to say it. */
    if (answer->status == 401 || text_equal(answer->code, "invalid_auth"))
        return &error_invalid_grant;
    if (answer->code)
        return &error_request_refused;
    return answer->status == 200 ? NULL : &error_unavailable;
}

/* Nothing else of a body is logged, since it may repeat what we sent. */
static const struct error *explain(struct arena *arena, const struct error *kind, const char *url,
                                   const struct answer *answer)
{
    if (!answer->object)
        return error_because(arena, kind, "%s answered %d without JSON", url, answer->status);
    return error_because(arena, kind, "%s answered %d, %s", url, answer->status,
                         oauth_loggable_error(answer->code));
}

static bool puts_secret_in_body(const struct oauth_session *session)
{
    enum oauth_client_auth method = session->client->dialect.client_auth;

    return method == OAUTH_AUTH_AS_OFFERED ? session->server.wants_secret_in_body
                                           : method == OAUTH_AUTH_BODY;
}

static struct http_call call_as_client(const struct oauth_session *session, const char *url,
                                       const char *form, bool secret_in_body, bool repeatable)
{
    const struct oauth_client *client = session->client;
    struct arena *arena = session->arena;
    struct http_call call = {
        .method = "POST",
        .url = url,
        .media_type = FORM_MEDIA_TYPE,
        .body = form,
        .repeatable = repeatable,
    };

    /* One way only: Okta refuses a request that has even the id in both places. */
    if (secret_in_body)
        call.body = text_format(
            arena, "%s&%s", form,
            FORM(arena, {"client_id", client->id}, {"client_secret", client->secret.reveal}));
    else
        call.authorization = basic_credentials(arena, client);
    return call;
}

const struct error *back_channel_post(const struct oauth_session *session, const char *url,
                                      const char *form, bool repeatable, const cJSON **out)
{
    const struct error *failure;
    struct answer answer;

    TRY(exchange(session,
                 call_as_client(session, url, form, puts_secret_in_body(session), repeatable),
                 &answer));
    failure = meaning_for_client(&session->client->dialect, &answer);
    *out = answer.object;
    return failure ? explain(session->arena, failure, url, &answer) : NULL;
}

static const struct error *meaning_of_revocation(const struct answer *answer)
{
    const struct error *meaning;

    if ((answer->status == 200 || answer->status == 204) && !answer->code)
        return NULL;
    /* A dialect's guesses are about the token endpoint, and must not claim a revocation. */
    meaning = meaning_for_client(&(struct oauth_dialect){0}, answer);
    /* RFC 7009 section 2.2 asks for 200 if the token is dead already, but some servers say so. */
    if (meaning == &error_invalid_grant ||
        (answer->status == 400 && text_equal(answer->code, "invalid_token")))
        return NULL;
    return meaning;
}

static const struct error *ask_to_revoke(const struct oauth_session *session, const char *form,
                                         bool secret_in_body)
{
    const char *url = session->server.revocation_endpoint;
    const struct error *failure;
    struct answer answer;

    TRY(exchange(session, call_as_client(session, url, form, secret_in_body, true), &answer));
    failure = meaning_of_revocation(&answer);
    return failure ? explain(session->arena, failure, url, &answer) : NULL;
}

const struct error *back_channel_revoke(const struct oauth_session *session, const char *form)
{
    bool secret_in_body = puts_secret_in_body(session);
    const struct error *error = ask_to_revoke(session, form, secret_in_body);

    /* Clerk takes the secret in the body everywhere but here. */
    if (secret_in_body && session->client->secret.reveal &&
        (error_is(error, &error_client_refused) || error_is(error, &error_request_refused)) &&
        !ask_to_revoke(session, form, false))
        return NULL;
    return error;
}

const char *back_channel_refusal(const struct oauth_session *session, const char *url,
                                 const char *form)
{
    struct http_call call = call_as_client(session, url, form, puts_secret_in_body(session), true);
    struct answer answer;

    return exchange(session, call, &answer) || answer.status >= 500 ? NULL : answer.code;
}

const struct error *back_channel_post_json(const struct oauth_session *session, const char *url,
                                           const cJSON *body, const cJSON **out)
{
    struct http_call call = {
        .method = "POST",
        .url = url,
        .media_type = "application/json",
        .body = json_print(session->arena, body),
    };
    struct answer answer;

    TRY(exchange(session, call, &answer));
    *out = answer.object;
    if (answer.status / 100 != 2 || !answer.object || answer.code)
        return explain(session->arena, &error_unavailable, url, &answer);
    return NULL;
}

const struct error *back_channel_get(const struct oauth_session *session, const char *url,
                                     struct secret access_token, const cJSON **out)
{
    struct http_call call = {
        .url = url,
        .authorization = http_bearer(session->arena, access_token),
        .repeatable = true,
    };
    const struct error *failure;
    struct answer answer;

    TRY(exchange(session, call, &answer));
    failure = meaning_for_user(&session->client->dialect, &answer);
    *out = answer.object;
    return failure ? explain(session->arena, failure, url, &answer) : NULL;
}
