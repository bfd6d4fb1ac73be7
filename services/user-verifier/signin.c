#include "services/user-verifier/signin.h"

#include "common/metrics/metrics.h"
#include "common/oidc/jwt.h"
#include "services/user-verifier/audit.h"
#include "services/user-verifier/cookies.h"
#include "services/user-verifier/forms.h"
#include "services/user-verifier/page.h"

#define ATTEMPT_PREFIX "tg_signin_"
/* Abandoned attempts would otherwise pile up until the request's headers are too large. */
#define MAX_ATTEMPTS 5

static const struct error error_sign_in_expired = ERROR_KIND(
    400, "sign_in_expired",
    "It took too long, was begun in another browser, or cookies are blocked. Start again from "
    "your assistant.");

/* All alike to the person, and told apart in the metrics. */
#define SIGN_IN_FAILED         \
    ERROR_KIND(                \
        403, "sign_in_failed", \
        "Your identity provider did not confirm who you are. Start again from your assistant.")
static const struct error error_denied = SIGN_IN_FAILED;
static const struct error error_from_provider = SIGN_IN_FAILED;
static const struct error error_other_issuer = SIGN_IN_FAILED;
static const struct error error_code_refused = SIGN_IN_FAILED;
static const struct error error_bad_id_token = SIGN_IN_FAILED;

static const struct {
    const struct error *kind;
    const char *outcome;
} failures[] = {
    {&error_sign_in_expired, "expired"},       {&error_denied, "denied"},
    {&error_from_provider, "provider_error"},  {&error_request_refused, "provider_error"},
    {&error_other_issuer, "issuer_mismatch"},  {&error_code_refused, "code_refused"},
    {&error_bad_id_token, "invalid_id_token"},
};

static struct metric sign_ins = METRIC_COUNTER("tenantgate_sign_ins_total",
                                               "Sign-ins, by how they ended.", "source", "outcome");

void signin_declare_metrics(const struct user_source *source)
{
    metric_declare_each(&sign_ins, source->name, LIST("ok", "unavailable", "rejected"));
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        metric_declare(&sign_ins, LIST(source->name, failures[i].outcome));
}

static const char *outcome_of(const struct error *error)
{
    if (!error)
        return "ok";
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        if (error_is(error, failures[i].kind))
            return failures[i].outcome;
    return error->status >= 500 ? "unavailable" : "rejected";
}

/* Counts a sign-in that ends with `error`, and passes that on. The gateway audits a success. */
static const struct error *counted(struct request *req, const struct user_source *source,
                                   const struct error *error)
{
    if (error)
        audit_attempt(req, (struct audit_attempt){
                               .action = "user.sign_in",
                               .source = source->name,
                               .reason = outcome_of(error),
                           });
    metric_add(&sign_ins, LIST(source->name, outcome_of(error)), 1);
    return error;
}

static struct cookie attempt_cookie(struct request *req, const struct user_source *source,
                                    struct secret state)
{
    return (struct cookie){
        text_format(req->arena, ATTEMPT_PREFIX "%.16s", secret_digest(req->arena, state)), source};
}

static const struct error *begin(struct request *req, const struct user_source *source,
                                 const char *return_to, bool force_login)
{
    const struct verifier *verifier = verifier_of(req);
    struct oauth_attempt attempt = oauth_attempt_new(req->arena);
    cJSON *value = oauth_attempt_to_json(req->arena, &attempt);
    struct oauth_session provider;
    const struct error *error =
        oauth_begin(&verifier->documents, req->arena, &source->client, &provider);

    if (error)
        return counted(req, source, error);
    json_add(req->arena, value, J_TEXT("return_to", return_to));
    cookies_trim(req, ATTEMPT_PREFIX, MAX_ATTEMPTS - 1);
    TRY(cookie_set(req, attempt_cookie(req, source, attempt.state), value,
                   verifier->config->seconds.flow));
    return respond_redirect(req,
                            oauth_authorize_url(&provider, &attempt, force_login ? "login" : NULL));
}

const struct error *signin_begin(struct request *req, const struct user_source *source,
                                 const char *return_to)
{
    return begin(req, source, return_to, session_was_ended(req, source));
}

static const struct error *verify_callback(struct request *req, const struct user_source *source,
                                           const struct form *query,
                                           const struct oauth_attempt *attempt,
                                           const cJSON **claims)
{
    struct secret code = {form_get(query, "code")};
    struct arena *arena = req->arena;
    struct oauth_session provider;
    struct oauth_tokens tokens;

    TRY(form_check_single(arena, query, LIST("iss", "code", "error")));
    TRY(oauth_begin(&verifier_of(req)->documents, arena, &source->client, &provider));
    if (!issuer_sent_callback(&source->client.issuer, &provider.server, form_get(query, "iss")))
        return error_because(arena, &error_other_issuer,
                             "the callback's iss is missing or is another issuer's");
    if (form_get(query, "error") || !code.reveal)
        return error_because(
            arena,
            text_equal(form_get(query, "error"), "access_denied") ? &error_denied
                                                                  : &error_from_provider,
            "the provider said %s", oauth_loggable_error(form_get(query, "error")));
    TRY(oauth_redeem_code(&provider, attempt, code, &tokens));
    return oauth_identify(&provider, attempt, &tokens, claims);
}

static const struct error *finish(struct request *req, const struct user_source *source)
{
    struct oauth_attempt attempt;
    const struct error *error;
    struct cookie cookie;
    const cJSON *claims;
    const cJSON *value;
    struct secret state;
    struct form query;

    TRY(request_query(req, &query));
    state.reveal = form_get(&query, "state");
    /* The cookie opens only under the source that the attempt was begun with. */
    cookie = attempt_cookie(req, source, state);
    value = cookie_get(req, cookie);
    attempt = oauth_attempt_from_json(value);
    if (!secret_equal(attempt.state, state))
        return &error_sign_in_expired;

    error = verify_callback(req, source, &query, &attempt, &claims);
    /* After an outage the code may still be good, and the error page invites a reload. */
    if (!error || error->status != error_unavailable.status)
        cookie_clear(req, cookie.name);
    if (error_is(error, &error_invalid_grant))
        return error_wrap(req->arena, &error_code_refused, error);
    if (error_is(error, &error_bad_jwt))
        return error_wrap(req->arena, &error_bad_id_token, error);
    TRY(error);
    TRY(session_begin(req, source, claims));
    return page_redirect(req, json_get_text_or(value, "return_to", "/"), "");
}

const struct error *signin_finish(struct request *req)
{
    const struct user_source *source =
        config_source(verifier_of(req)->config, request_param(req, "source"));

    return source ? counted(req, source, finish(req, source)) : &error_not_found;
}

cJSON *signin_account_values(struct request *req, const struct session *session,
                             const char *return_to)
{
    const char *action = return_to ? "/auth/switch" : "/auth/signout";
    const char *email = json_get_text(session->claims, "email");
    const char *name = json_get_text(session->claims, "name");

    return JSON(req->arena,
                J_TEXT("name", name    ? name
                               : email ? email
                                       : session->subject),
                J_TEXT("email", name ? email : NULL), J_TEXT("source", session->source->name),
                J_TEXT("action", action), J_TEXT("button", return_to ? "Not you?" : "Sign out"),
                J_TEXT("return_to", return_to ? return_to : "/"),
                J_TEXT("csrf", forms_token(req, session, action, return_to ? return_to : "/")));
}

/* Sets *source to NULL if there was no session left to end. */
static const struct error *end_session(struct request *req, const struct user_source **source,
                                       const char **return_to)
{
    struct session session;
    struct form form;

    TRY(forms_read(req, &form));
    *return_to = form_get(&form, "return_to");
    *source = config_source(verifier_of(req)->config, form_get(&form, "source"));
    if (!*source || !session_read(req, *source, &session)) {
        *source = NULL;
        return NULL;
    }
    /* The token also shows that return_to is a path that we wrote. */
    TRY(forms_check_token(req, &form, &session, *return_to));
    return session_end(req, *source);
}

const struct error *signin_switch_account(struct request *req)
{
    const struct user_source *source;
    const char *return_to;

    TRY(end_session(req, &source, &return_to));
    return source ? begin(req, source, return_to, true) : &error_form_expired;
}

const struct error *signin_sign_out(struct request *req)
{
    const struct user_source *source;
    const char *return_to;

    TRY(end_session(req, &source, &return_to));
    return page_redirect(req, "/", "");
}
