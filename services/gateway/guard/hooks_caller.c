#include "services/gateway/guard/hooks_caller.h"

#include "common/base/log.h"
#include "common/metrics/metrics.h"
#include "services/gateway/guard/marks.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/waiting.h"

#define MAX_ACCESS_REPLY_BYTES (4 * MIB)
#define ENVELOPE_BYTES (4 * KIB)
#define RETRY_PAUSE_MS 100

static struct metric hook_calls =
    METRIC_COUNTER("tenantgate_hook_calls_total",
                   "Questions put to hooks; retries are not counted.", "hook", "point", "outcome");
static struct metric hook_duration =
    METRIC_HISTOGRAM("tenantgate_hook_duration_seconds",
                     "Time to get a hook's answer, with any retries.", "hook", "point");

/* Only an outage is retried, and only an outage may fail open. An agent can bring about the other
 * failures: a 413 with long arguments, a 429 with many calls, a lack of time with a slow query. */
static const struct error outage = ERROR_KIND(503, "hook_unavailable", "A hook is down.");
static const struct error out_of_time =
    ERROR_KIND(503, "hook_out_of_time", "The call_seconds limit left too little time for a hook.");

void hooks_caller_declare_metrics(const struct hook *hook)
{
    for (enum hook_point point = 0; point < HOOK_POINT_COUNT; point++) {
        if (!hook->is_at[point])
            continue;
        metric_declare(&hook_duration, LIST(hook->name, hook_point_name(point)));
        metric_declare(&hook_calls, LIST(hook->name, hook_point_name(point), "unavailable"));
        metric_declare(&hook_calls, LIST(hook->name, hook_point_name(point), "invalid"));
    }
}

/* An override may be as large as what it replaces. */
static size_t max_reply_bytes(const struct config *config, enum hook_point point)
{
    if (point == HOOK_ACCESS)
        return MAX_ACCESS_REPLY_BYTES;
    return ENVELOPE_BYTES + (size_t)(point == HOOK_PRE ? config->limits.request_bytes
                                                       : config->limits.backend_reply_bytes);
}

static const struct error *send_once(struct arena *arena, const struct call *call,
                                     const struct hook_question *question, const char *body,
                                     struct http_reply *reply)
{
    const struct hook *hook = question->hook;
    int full_ms = hook->timeout_seconds * 1000;
    struct http_call request = {
        .method = "POST",
        .url = text_format(arena, "%s/%s", hook->url, hook_point_name(question->point)),
        .authorization = http_bearer(arena, hook->secret),
        .media_type = "application/json",
        .body = body,
        .max_reply_bytes = max_reply_bytes(config_of(call->req), question->point),
        .timeout_ms = call_time_for(call, full_ms),
        .repeatable = true,
        .sends_request_id = true,
    };
    const struct error *error;

    if (!request.timeout_ms)
        return &out_of_time;
    error = http_send(gateway_of(call->req)->hooks->http, arena, &request, reply);
    TRY(error_if_arena_failed(arena));
    if (reply->status >= 300)
        return error_because(arena, reply->status >= 500 ? &outage : &hooks_invalid_reply,
                             "it answered %d", reply->status);
    if (error_is(error, &error_http_too_large))
        return error_wrap(arena, &hooks_invalid_reply, error);
    if (error_is(error, &error_http_timeout) && request.timeout_ms < full_ms)
        return &out_of_time;
    return error ? error_wrap(arena, &outage, error) : NULL;
}

static const struct error *send_with_retries(struct arena *arena, const struct call *call,
                                             const struct hook_question *question, const char *body,
                                             struct http_reply *reply)
{
    const struct error *error = send_once(arena, call, question, body, reply);

    for (int retry = 0; retry < question->hook->retries && error_is(error, &outage); retry++) {
        const struct error *again;

        if (!waiting_pause((int64_t)RETRY_PAUSE_MS << retry, call->deadline_ms))
            break;
        again = send_once(arena, call, question, body, reply);
        /* The hook has had one fair try, so it still counts as down. */
        if (error_is(again, &out_of_time))
            break;
        error = again;
    }
    return error;
}

static const struct error *exchange(struct arena *arena, const struct call *call,
                                    const struct hook_question *question, struct hook_answer *out)
{
    const struct gateway *gateway = gateway_of(call->req);
    struct http_reply reply = {0};
    const struct tool *tools;
    const char *body;
    size_t count;

    TRY(error_if_arena_failed(call->arena));
    TRY(hooks_request_build(arena, call, question, &body));
    TRY(send_with_retries(arena, call, question, body, &reply));
    if (question->point != HOOK_ACCESS)
        return hooks_reply_read_verdict(arena, reply.body, question->point,
                                        (size_t)gateway->config->limits.json_depth, out);
    tools = catalog_entries(gateway->catalog, call->caller->endpoint, &count);
    return hooks_reply_read_access(arena, reply.body, tools, count, out);
}

static const char *outcome_of(const struct error *error, const struct hook_answer *answer)
{
    if (error)
        return error_is(error, &hooks_invalid_reply) ? "invalid" : "unavailable";
    if (answer->code == HOOK_OK)
        return "ok";
    return answer->code == HOOK_CHECK_FAILED ? "denied" : "rate_limited";
}

static const struct error *fail(struct call *call, const struct hook_question *question,
                                const struct error *error)
{
    const struct hook *hook = question->hook;
    const char *point = hook_point_name(question->point);
    const char *cause = error->cause ? error->cause : error->message;
    bool is_open = hook->fails_open && error_is(error, &outage);

    LOG(LOG_WARN, is_open ? "a hook failed open" : "a hook failed closed",
        LOG_TEXT("hook", hook->name), LOG_TEXT("point", point), LOG_TEXT("cause", cause));
    mark(call, HOOKS_LAYER, is_open ? "failed_open" : "failed_closed",
         text_format(call->arena, "%s/%s", hook->name, point));
    if (is_open)
        return NULL;
    return error_because(call->arena, &failure_unavailable, "the %s hook %s: %s", point, hook->name,
                         cause);
}

static const char *keep(struct arena *arena, const char *text)
{
    return text ? str_copy(arena, str_of(text)) : NULL;
}

/* Each exchange holds several copies of a result. It gets an arena of its own, so that a row of
 * hooks cannot use up the memory that a write needs for its answer. */
const struct error *hooks_caller_ask(struct call *call, const struct hook_question *question,
                                     struct hook_answer *out)
{
    struct arena *scratch = arena_new(gateway_of(call->req)->request_memory);
    const char *name = question->hook->name;
    const char *point = hook_point_name(question->point);
    int64_t started_us = clock_us();
    struct hook_answer answer = {0};
    const struct error *error =
        scratch ? exchange(scratch, call, question, &answer) : &error_no_memory;

    metric_add(&hook_calls, LIST(name, point, outcome_of(error, &answer)), 1);
    metric_observe_us(&hook_duration, LIST(name, point), clock_us() - started_us);
    if (error) {
        answer = (struct hook_answer){0};
        error = fail(call, question, error);
    }
    *out = (struct hook_answer){
        .code = answer.code,
        .message = keep(call->arena, answer.message),
        .override = keep(call->arena, answer.override),
        .visibility = keep(call->arena, answer.visibility),
    };
    arena_free(scratch);
    return error ? error : error_if_arena_failed(call->arena);
}
