#include "services/gateway/tools/http_backend.h"

#include "common/base/utf8.h"
#include "services/gateway/tools/credential.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/redact.h"

#define MAX_DETAIL_BYTES 500
#define MAX_RETRY_AFTER_SECONDS ((int64_t)366 * 86400) /* a quota may be spent for months */

static const struct {
    int status;
    const struct error *failure;
} refusals[] = {
    {400, &failure_invalid_argument}, {401, &failure_unauthenticated},
    {402, &failure_access_denied},    {403, &failure_access_denied},
    {404, &failure_not_found},        {408, &failure_backend_timeout},
    {409, &failure_conflict},         {410, &failure_not_found},
    {412, &failure_conflict},         {413, &failure_invalid_argument},
    {422, &failure_invalid_argument}, {429, &failure_rate_limited},
};

/* A copy, since the request may be sent again. NULL if the arena has failed. */
static const char *const *headers_with_secret(const struct call *call)
{
    size_t count = list_length(call->request.headers);
    const char **headers = ARENA_ARRAY(call->arena, const char *, count + 2);

    if (!headers)
        return NULL;
    for (size_t i = 0; i < count; i++)
        headers[i] = call->request.headers[i];
    headers[count] = text_format(call->arena, "%s: %s", call->tool->backend->credential_header,
                                 call->credential.token.reveal);
    return headers;
}

static const struct error *send_request(struct call *call, struct http_reply *reply)
{
    const struct gateway *gateway = gateway_of(call->req);
    const struct backend *backend = call->tool->backend;
    struct http_call request = {
        .method = json_get_text(call->tool->binding, "method"),
        .url = call->request.url,
        .headers = call->request.headers,
        .media_type = call->request.media_type,
        .body = call->request.body,
        .max_reply_bytes = (size_t)gateway->config->limits.backend_reply_bytes,
        .timeout_ms = call_time_for(call, gateway->config->limits.backend_seconds * 1000),
        .connect_timeout_ms = gateway->config->limits.backend_connect_seconds * 1000,
        .repeatable = !call->tool->writes,
        .sends_request_id = true,
    };
    const struct error *error;

    if (backend->provider)
        request.authorization = http_bearer(call->arena, call->credential.token);
    else if (backend->credential_header)
        request.headers = headers_with_secret(call);
    error = http_send(gateway->backend_http, call->arena, &request, reply);
    call->reply.status = reply->status;
    if (!str_to_int(str_of(reply->retry_after), MAX_RETRY_AFTER_SECONDS,
                    &call->reply.retry_after_seconds))
        call->reply.retry_after_seconds = 0;
    return error;
}

/* The body as compact JSON, with every value as it was, but without the credential that this call
 * carried, which debugging endpoints and error bodies like to echo. */
static const struct error *read_json(const struct call *call, const struct http_reply *reply,
                                     const char **out)
{
    size_t depth = (size_t)config_of(call->req)->limits.json_depth;
    const char *redacted;

    TRY(json_compact(call->arena, utf8_without_bom(reply->body), depth, out));
    redacted = redact_credential(call->arena, *out, call->credential.token);
    return redacted == *out ? NULL : json_compact(call->arena, str_of(redacted), depth, out);
}

static void add_detail(struct call *call, const cJSON *body, const char *path, cJSON *details)
{
    struct arena *arena = call->arena;
    const cJSON *value = json_at_path(arena, body, path);
    struct str text = str_of(json_text(value) ? json_text(value) : json_print(arena, value));

    if (json_kind(value) <= JSON_NULL)
        return;
    if (text.len <= MAX_DETAIL_BYTES)
        json_set(arena, details, J_VALUE(path, value));
    else
        json_set(arena, details,
                 J_TEXT(path, str_copy(arena, utf8_prefix(text, MAX_DETAIL_BYTES))));
}

static void read_details(struct call *call, const struct http_reply *reply)
{
    const char *const *fields = call->tool->backend->error_fields;
    cJSON *details = json_new_object(call->arena);
    const cJSON *body;
    const char *json;

    if (!fields || read_json(call, reply, &json) ||
        json_parse_object(call->arena, str_of(json), &body))
        return;
    for (; *fields; fields++)
        add_detail(call, body, *fields, details);
    call->details = json_count(details) ? details : NULL;
}

static const struct error *failure_for_status(const struct call *call, int status)
{
    /* A proxy may say 408 after it has passed the request on. */
    if (status == 408 && call->tool->writes)
        return &failure_outcome_unknown;
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        if (refusals[i].status == status)
            return refusals[i].failure;
    if (status >= 400 && status < 500)
        return &failure_rejected;
    /* A server can fail after it has acted, and often redirects because it has. */
    if (call->tool->writes)
        return &failure_outcome_unknown;
    return status >= 500 ? &failure_backend_unavailable : &failure_response_invalid;
}

static const struct error *explain_status(struct call *call, const struct http_reply *reply)
{
    const struct error *failure = failure_for_status(call, reply->status);

    read_details(call, reply);
    if (failure_is_retryable(failure))
        call->retry_after_seconds = call->reply.retry_after_seconds;
    return error_because(call->arena, failure, "the backend answered %d", reply->status);
}

/* The backend said yes, but we cannot pass on what else it said. */
static const struct error *explain_unreadable(const struct call *call, const struct error *failure,
                                              const char *cause)
{
    failure = error_because(call->arena, failure, "%s", cause);
    if (!call->tool->writes)
        return failure;
    return error_say(call->arena, failure,
                     "%s The service did accept the request, so do not send it again.",
                     failure->message);
}

static bool is_success(int status)
{
    return status >= 200 && status < 300;
}

static const struct error *explain_transfer(struct call *call, const struct http_reply *reply,
                                            const struct error *error)
{
    const struct error *failure = error_is(error, &error_http_timeout)
                                      ? &failure_backend_timeout
                                      : &failure_backend_unavailable;

    if (error_is(error, &error_http_too_large))
        return is_success(reply->status)
                   ? explain_unreadable(call, &failure_response_too_large, error->cause)
                   : explain_status(
                         call, &(struct http_reply){.status = reply->status, .body = str_of("")});
    return error_wrap(
        call->arena, call->tool->writes && reply->sent ? &failure_outcome_unknown : failure, error);
}

/* Structured content must be an object for all but the newest clients. */
static const struct error *read_result(struct call *call, const struct http_reply *reply)
{
    const char *json;

    if (!str_trim(reply->body).len) {
        call->result = json_print(call->arena, JSON(call->arena, J_INT("status", reply->status)));
        return NULL;
    }
    if (read_json(call, reply, &json))
        return explain_unreadable(call, &failure_response_invalid,
                                  "the body is not JSON, or passes json_depth");
    call->result =
        *json == '{' ? json : json_print(call->arena, JSON(call->arena, J_RAW("result", json)));
    return NULL;
}

const struct error *http_backend_call(struct call *call)
{
    struct http_reply reply;
    const struct error *error = send_request(call, &reply);

    call->details = NULL;
    if (reply.status == 401 && call->tool->backend->provider) {
        TRY(credential_replace(call));
        error = send_request(call, &reply);
    }
    if (error)
        return explain_transfer(call, &reply, error);
    return is_success(reply.status) ? read_result(call, &reply) : explain_status(call, &reply);
}
