#include "services/gateway/tools/pipeline.h"

#include "common/base/clock.h"
#include "common/base/utf8.h"
#include "common/mcp/protocol.h"
#include "common/metrics/metrics.h"
#include "services/gateway/audit/audit.h"
#include "services/gateway/guard/approvals.h"
#include "services/gateway/guard/clean.h"
#include "services/gateway/guard/controls.h"
#include "services/gateway/guard/hooks.h"
#include "services/gateway/guard/isolation.h"
#include "services/gateway/guard/marks.h"
#include "services/gateway/guard/recheck.h"
#include "services/gateway/guard/rules.h"
#include "services/gateway/guard/visibility.h"
#include "services/gateway/guard/watch.h"
#include "services/gateway/identity/scopes.h"
#include "services/gateway/mcp/message.h"
#include "services/gateway/tools/bind.h"
#include "services/gateway/tools/credential.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/http_request.h"
#include "services/gateway/tools/idempotency.h"
#include "services/gateway/tools/items.h"
#include "services/gateway/tools/paging.h"
#include "services/gateway/tools/result.h"
#include "services/gateway/tools/retries.h"
#include "services/gateway/tools/search.h"
#include "services/gateway/tools/search_mode.h"
#include "services/gateway/tools/standing.h"
#include "services/gateway/tools/tenants.h"
#include "services/gateway/upstream/content.h"
#include "services/gateway/upstream/drift.h"
#include "services/gateway/upstream/forward.h"

#define MAX_QUOTED_NAME_CHARS 64

static struct metric tool_calls = METRIC_COUNTER(
    "tenantgate_tool_calls_total", "Calls of known tools.", "backend", "tool", "outcome");
static struct metric tool_duration = METRIC_HISTOGRAM("tenantgate_tool_call_duration_seconds",
                                                      "Time to run a tool call.", "backend");
/* A series at zero for each tool and outcome would be thousands, so alerts use this one. */
static struct metric tool_faults =
    METRIC_COUNTER("tenantgate_tool_call_faults_total",
                   "Tool calls that failed because of us or the backend.", "backend");

void pipeline_declare_metrics(const struct config *config)
{
    for (const struct backend *backend = config->backends; backend->name; backend++) {
        metric_declare(&tool_duration, LIST(backend->name));
        metric_declare(&tool_faults, LIST(backend->name));
    }
}

/* A call that the protocol has refused still meets the caller's limits, and is audited. */
static const struct error *keep_earlier_refusal(struct call *call)
{
    return call->failure;
}

static const struct error *find_tool(struct call *call)
{
    const char *name;

    if (call->purpose != CALL_TOOL)
        return items_find(call);
    TRY(visibility_find(call, call->name, &call->tool));
    if (call->tool)
        return NULL;
    name = utf8_label(call->arena, call->name, MAX_QUOTED_NAME_CHARS);
    /* A client may still have its list from before a tenant allowed only reads. */
    (controls_only_read(call->req, call->caller) ? mark : mark_violation)(call, "permissions",
                                                                          "unknown_tool", NULL);
    if (!call->is_wrapped)
        return error_say(call->arena, &mcp_invalid_params, "Unknown tool: %s", name);
    return error_say(call->arena, &failure_unknown_tool,
                     "There is no tool named \"%s\"" FAILURE_NOTHING_DONE
                     ". Find the right one with " SEARCH_TOOL ".",
                     name);
}

/* Only once the tool is known to be visible, or a refusal would give a hidden one away. */
static const struct error *check_param_headers(struct call *call)
{
    if (!call->message || call->is_wrapped || call->is_for_task)
        return NULL;
    return mcp_message_check_params(call->message, json_get(call->tool->definition, "inputSchema"));
}

static const struct error *check_scope(struct call *call)
{
    if (!call->tool->writes || scopes_allow_writing(call->caller->scopes))
        return NULL;
    mark_violation(call, "permissions", "read_only", NULL);
    return &error_insufficient_scope;
}

static const struct error *validate(struct call *call)
{
    struct buf problems = buf_new(call->arena);
    struct schema_report report;

    if (call->purpose == CALL_COMPLETE)
        return items_check_completion(call);
    if (schema_check(call->tool->input_schema, call->arena, idempotency_arguments(call), &report))
        return NULL;
    for (const struct schema_problem *p = report.problems; p < report.problems + report.count; p++)
        buf_format(&problems, "%s %s; ", *p->path ? p->path : "the arguments", p->message);
    return error_say(call->arena, &failure_invalid_argument, "%scorrect this and call again.",
                     buf_text(&problems));
}

/* What a hook makes of the arguments must pass the same checks as the model's. */
static const struct error *ask_hooks(struct call *call)
{
    const cJSON *given = call->arguments;

    TRY(hooks_before(call));
    if (call->arguments == given)
        return NULL;
    TRY(validate(call));
    TRY(items_follow_arguments(call));
    return rules_check_call(call);
}

static const struct error *build_request(struct call *call)
{
    return call->tool->backend->upstream ? http_request_build_headers(call)
                                         : http_request_build(call);
}

static const struct error *spend_and_record(struct call *call, struct db *db)
{
    TRY(approvals_spend(call, db));
    return audit_call_intent(call, db);
}

static const struct error *record_intent(struct call *call)
{
    struct db db = call_database(call);
    const struct error *error = NULL;

    if (call->approval_id) {
        error = db_begin(&db);
        if (!error)
            error = db_finish(&db, spend_and_record(call, &db));
    } else if (call->tool->writes) {
        error = audit_call_intent(call, &db);
    }
    if (!error_is(error, &error_unavailable))
        return error;
    return error_say(call->arena, error_wrap(call->arena, &failure_unavailable, error),
                     "The call could not be recorded" FAILURE_NOTHING_DONE ". Try again shortly.");
}

static const struct error *send_to_backend(struct call *call)
{
    TRY(error_if_arena_failed(call->arena));
    if (call->tool->writes)
        call->req->reply.last_resort =
            "{\"jsonrpc\":\"2.0\",\"error\":{\"code\":-32603,\"message\":"
            "\"OUTCOME_UNKNOWN: " FAILURE_DO_NOT_REPEAT "\"}}";
    call->was_sent = true;
    return call->tool->backend->upstream ? forward_call(call) : retries_call_backend(call);
}

typedef const struct error *stage(struct call *call);

/* The caller was authenticated before any of these. The first refusal or result ends the call. */
/* clang-format off */
static stage *const tool_stages[] = {
    controls_check_caller,
    watch_admit_caller,
    keep_earlier_refusal,
    find_tool,
    check_param_headers,
    controls_check_tool,
    drift_admit,
    check_scope,
    idempotency_choose_key,
    watch_admit_tool,
    validate,
    standing_check,
    tenants_check_membership,
    rules_check_call,
    ask_hooks,
    bind_resolve,
    build_request,
    paging_follow,
    credential_obtain,
    watch_for_loop,
    recheck_before_sending,
    approvals_require,
    isolation_admit,
    drift_recheck,
    record_intent,
    send_to_backend,
    NULL,
};

/* A client sends these by itself as a person types, so they are no loop. */
static stage *const completion_stages[] = {
    controls_check_caller,
    watch_admit_caller,
    find_tool,
    controls_check_tool,
    drift_admit,
    watch_admit_tool,
    validate,
    standing_check,
    tenants_check_membership,
    rules_check_call,
    items_complete_alone,
    ask_hooks,
    bind_resolve,
    build_request,
    credential_obtain,
    recheck_before_sending,
    isolation_admit,
    drift_recheck,
    send_to_backend,
    NULL,
};

static stage *const subscription_stages[] = {
    controls_check_caller,
    watch_admit_caller,
    find_tool,
    controls_check_tool,
    drift_admit,
    watch_admit_tool,
    standing_check,
    tenants_check_membership,
    rules_check_call,
    ask_hooks,
    bind_resolve,
    build_request,
    credential_obtain,
    recheck_before_sending,
    NULL,
};

static stage *const search_stages[] = {
    controls_check_caller,
    watch_admit_caller,
    keep_earlier_refusal,
    watch_admit_tool,
    search_run,
    NULL,
};
/* clang-format on */

static stage *const *stages_of(const struct call *call)
{
    if (call->purpose == CALL_COMPLETE)
        return completion_stages;
    if (call->purpose == CALL_SUBSCRIBE)
        return subscription_stages;
    return search_is_called(call) ? search_stages : tool_stages;
}

/* A failure can hold the backend's words too, so each of these sees every call that was sent. */
static const struct error *take_reply(struct call *call, const struct error *error)
{
    error = hooks_after(call, error);
    error = clean_reply(call, error);
    error = approvals_note_untrusted(call, error);
    TRY(error);
    if (call->upstream.asks_for_input)
        TRY(approvals_give_back(call));
    return call->tool->backend->upstream ? content_shape(call) : result_shape(call);
}

/* A client or a proxy may repeat a request that got a 503. But a task's poll may be one step of a
 * request that has done more. */
static bool is_for_the_client(const struct call *call, const struct error *error)
{
    if (error_is(error, &failure_overloaded))
        return !call->is_for_task;
    return error_is(error, &mcp_invalid_params) || error_is(error, &error_insufficient_scope) ||
           error_is(error, &error_invalid_token) || error_is(error, &error_no_memory) ||
           error_is(error, &mcp_unknown_resource) || error_is(error, &mcp_header_mismatch);
}

/* Neither arguments nor results are logged, nor messages, which quote arguments. */
static void record(const struct call *call, const struct error *error, int64_t elapsed_us)
{
    const struct tool *tool = call->tool;
    const char *outcome = call_outcome(call, error);
    /* A backend may have thousands of resources. */
    const char *label = call->purpose == CALL_TOOL ? tool->name : call_method(call);
    /* The log line is written last, when the call's own arena may be gone. */
    const char *cause =
        error && error->cause ? str_copy(call->req->arena, str_of(error->cause)) : NULL;

    request_note(call->req, LOG_TEXT("tool", tool->name));
    request_note(call->req, LOG_TEXT("outcome", outcome));
    request_note(call->req, LOG_TEXT("outcome_cause", cause));
    metric_add(&tool_calls, LIST(tool->backend->name, label, text_lower(call->arena, outcome)), 1);
    metric_observe_us(&tool_duration, LIST(tool->backend->name), elapsed_us);
    if (error && failure_is_a_fault(error))
        metric_add(&tool_faults, LIST(tool->backend->name), 1);
}

const struct error *pipeline_refuse(struct call *call, const struct error *refusal)
{
    const struct error *error;

    call->failure = refusal;
    error = pipeline_run(call);
    return error ? error : refusal;
}

const struct error *pipeline_run(struct call *call)
{
    int64_t started_us = clock_us();
    stage *const *next = stages_of(call);
    const struct error *error = NULL;

    while (!error && !call->upstream.result && *next)
        error = (*next++)(call);
    isolation_leave(call, error);
    if (call->was_sent)
        error = take_reply(call, error);
    /* Its 503 would ask the client to send the write again. */
    if (call->was_sent && call->tool->writes && error_is(error, &error_no_memory))
        error = error_wrap(call->arena, &failure_outcome_unknown, error);
    /* These are the client's doing and not the agent's, so they suspend nobody. */
    if (call->purpose == CALL_COMPLETE || call->purpose == CALL_SUBSCRIBE)
        call->is_violation = false;
    watch_finish(call, error);
    audit_call_end(call, error, clock_us() - started_us);
    if (call->tool)
        record(call, error, clock_us() - started_us);
    if (is_for_the_client(call, error))
        return error;
    call->failure = error ? idempotency_explain(call, error) : NULL;
    return NULL;
}
