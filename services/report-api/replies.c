#include "services/report-api/replies.h"

#include "services/report-api/access_token.h"
#include "services/report-api/api.h"
#include "services/report-api/quota.h"

#define CHALLENGE "Bearer realm=\"reports\""

const struct error error_conflict =
    ERROR_KIND(409, "CONFLICT", "This conflicts with what is stored.");

static const struct {
    const struct error *like;
    int status;
    const char *code;
} renamed[] = {
    /* Bad JSON and a wrong media type have this one's code too. */
    {&error_invalid, 400, "INVALID_INPUT"},       {&error_unauthorized, 401, "UNAUTHENTICATED"},
    {&error_not_found, 404, "NOT_FOUND"},         {&error_method, 405, "METHOD_NOT_ALLOWED"},
    {&error_too_large, 413, "PAYLOAD_TOO_LARGE"},
};

static void add_common_headers(struct request *req)
{
    reply_header(req, "Referrer-Policy", "no-referrer");
}

static void ask_to_wait(struct request *req, int64_t seconds)
{
    reply_header(req, "Retry-After", text_from_int(req->arena, seconds));
}

const struct error *reply_json(struct request *req, int status, const cJSON *body)
{
    add_common_headers(req);
    if (status == 202)
        ask_to_wait(req, POLL_AFTER_SECONDS);
    return respond_json(req, status, body);
}

const struct error *reply_text(struct request *req, const char *media_type, const char *body)
{
    add_common_headers(req);
    return respond(req, 200, media_type, body);
}

const struct error *reply_done(struct request *req)
{
    add_common_headers(req);
    return respond_empty(req, 204);
}

static struct error in_our_words(const struct error *error)
{
    if (error->status >= 500)
        return (struct error)ERROR_KIND(503, "SERVICE_UNAVAILABLE", error_unavailable.message);
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (text_equal(error->code, renamed[i].like->code))
            return (struct error)ERROR_KIND(renamed[i].status, renamed[i].code, error->message);
    return *error;
}

/* RFC 6750, section 3: a request that had no token is not told of an error in it. */
static const char *challenge_for(const struct request *req, const struct error *error)
{
    if (error_is(error, &error_oauth_grant_denied))
        return text_format(req->arena, CHALLENGE ", error=\"insufficient_scope\", scope=\"%s\"",
                           access_tokens_scope(api_of(req)->tokens));
    if (!error_is(error, &error_unauthenticated))
        return NULL;
    if (request_credential(req, "Bearer").reveal)
        return CHALLENGE ", error=\"invalid_token\"";
    return CHALLENGE;
}

void reply_error(struct request *req, const struct error *error)
{
    const char *challenge = challenge_for(req, error);
    struct error shown = in_our_words(error);
    const cJSON *reason =
        JSON(req->arena, J_TEXT("code", shown.code), J_TEXT("message", shown.message));

    if (challenge)
        reply_header(req, "WWW-Authenticate", challenge);
    if (shown.status == 429)
        ask_to_wait(req, error_is(error, &error_quota_exceeded) ? quota_seconds_to_reset()
                                                                : POLL_AFTER_SECONDS);
    reply_json(req, shown.status, JSON(req->arena, J_VALUE("error", reason)));
}
