#include "services/gateway/tools/http_backend.h"

#include <string.h>

#include "common/base/utf8.h"
#include "services/gateway/tools/credential.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/redact.h"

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

static const struct error *send_request(struct call *call, struct http_reply *reply)
{
    const struct gateway *gateway = gateway_of(call->req);
    struct http_call request = {
        .method = json_get_text(call->tool->binding, "method"),
        .url = call->request.url,
        .headers = call->request.headers,
        .media_type = call->request.media_type,
        .body = call->request.body,
        .max_reply_bytes = (size_t)gateway->config->limits.backend_reply_bytes,
        .charge = call_charge(call),
        .timeout_ms = call_time_for(call, call->tool->backend->limits.seconds * 1000),
        .connect_timeout_ms = gateway->config->limits.backend_connect_seconds * 1000,
        .repeatable = !call->tool->writes,
        .sends_request_id = true,
    };
    const struct error *error;

    credential_attach(call, &request);
    error = http_send(gateway->backend_http, call->arena, &request, reply);
    call->reply.status = reply->status;
    call->reply.links = reply->links;
    if (!str_to_int(str_of(reply->retry_after), MAX_RETRY_AFTER_SECONDS,
                    &call->reply.retry_after_seconds))
        call->reply.retry_after_seconds = 0;
    return error;
}

/* The body as compact JSON, with every value as it was. A NUL must follow the body. */
static const struct error *read_json(const struct call *call, struct str body, const char **out)
{
    size_t depth = (size_t)config_of(call->req)->limits.json_depth;
    struct str value = str_trim(utf8_without_bom(body));

    if (!json_is_compact(value, depth))
        return json_compact(call->arena, value, depth, out);
    *out = value.data[value.len] ? str_copy(call->arena, value) : value.data;
    return error_if_arena_failed(call->arena);
}

static void read_details(struct call *call, const struct http_reply *reply)
{
    const char *const *fields = call->tool->backend->error_fields;
    cJSON *details = json_new_object(call->arena);
    const cJSON *body;
    const char *json;

    if (!fields || read_json(call, reply->body, &json) ||
        json_parse_object(call->arena, str_of(redact_credential(call, json)), &body))
        return;
    for (; *fields; fields++) {
        const cJSON *value = json_at_path(call->arena, body, *fields);

        if (json_kind(value) > JSON_NULL)
            json_set(call->arena, details, J_VALUE(*fields, value));
    }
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

    if (error_is(error, &error_over_budget))
        return error_wrap(call->arena, &failure_overloaded, error);
    if (error_is(error, &error_http_too_large))
        return is_success(reply->status)
                   ? explain_unreadable(call, &failure_response_too_large, error->cause)
                   : explain_status(
                         call, &(struct http_reply){.status = reply->status, .body = str_of("")});
    return error_wrap(
        call->arena, call->tool->writes && reply->sent ? &failure_outcome_unknown : failure, error);
}

static bool asked_for(const struct call *call, const char *media_type)
{
    for (size_t i = 0; i < list_length(call->request.headers); i++) {
        const char *header = text_lower(call->arena, call->request.headers[i]);

        if (text_starts_with(header, "accept:") && strstr(header, media_type))
            return true;
    }
    return false;
}

/* HTML that nobody asked for is a proxy's page or a login form, and no answer. */
static bool is_text_type(const struct call *call, const char *media_type)
{
    const char *type = text_lower(call->arena, media_type);

    if (!*type || text_ends_with(type, "/json") || text_ends_with(type, "+json"))
        return false;
    return asked_for(call, type) ||
           (text_starts_with(type, "text/") && !text_equal(type, "text/html"));
}

static bool read_text(const struct call *call, struct str body, const char **out)
{
    struct arena *arena = call->arena;
    const char *text = str_copy(arena, utf8_without_bom(body));
    const cJSON *string = json_new_text(arena, text);

    return !memchr(body.data, '\0', body.len) &&
           !read_json(call, str_of(json_print(arena, string)), out);
}

static const struct error *read_body(struct call *call, const struct http_reply *reply)
{
    const char **json = &call->reply.json;
    bool is_json;

    *json = NULL;
    if (!str_trim(reply->body).len)
        return NULL;
    /* Servers mislabel JSON, but the text 1.10 is a version and no number. */
    is_json = !read_json(call, reply->body, json);
    call->reply.is_text =
        is_text_type(call, reply->media_type) && !(is_json && strchr("{[", **json));
    if (call->reply.is_text ? !read_text(call, reply->body, json) : !is_json) {
        *json = NULL;
        return http_backend_unreadable(call, "the body is not JSON or text, or passes json_depth");
    }
    /* Cleaning does this too, but a post hook or the cache of profiles gets the reply sooner. */
    *json = redact_credential(call, *json);
    return NULL;
}

const struct error *http_backend_unreadable(const struct call *call, const char *cause)
{
    return explain_unreadable(call, &failure_response_invalid, cause);
}

const struct error *http_backend_call(struct call *call)
{
    struct http_reply reply;
    const struct error *error = send_request(call, &reply);
    bool has_last_credential = false;

    call->details = NULL;
    while (reply.status == 401 && call->tool->backend->provider && !has_last_credential) {
        TRY(credential_replace(call, &has_last_credential));
        error = send_request(call, &reply);
    }
    if (error)
        return explain_transfer(call, &reply, error);
    return is_success(reply.status) ? read_body(call, &reply) : explain_status(call, &reply);
}
