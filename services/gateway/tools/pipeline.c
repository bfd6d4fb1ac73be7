#include "services/gateway/tools/pipeline.h"

#include "common/base/clock.h"
#include "common/base/utf8.h"
#include "common/mcp/protocol.h"
#include "common/metrics/metrics.h"
#include "services/gateway/identity/scopes.h"
#include "services/gateway/tools/bind.h"
#include "services/gateway/tools/credential.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/http_request.h"
#include "services/gateway/tools/idempotency.h"
#include "services/gateway/tools/paging.h"
#include "services/gateway/tools/rate_limits.h"
#include "services/gateway/tools/result.h"
#include "services/gateway/tools/retries.h"
#include "services/gateway/tools/standing.h"
#include "services/gateway/tools/tenants.h"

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

static const struct error *find_tool(struct call *call)
{
    call->tool = catalog_find(gateway_of(call->req)->catalog, call->caller->endpoint, call->name);
    if (!call->tool)
        return error_say(call->arena, &mcp_invalid_params, "Unknown tool: %s",
                         utf8_label(call->arena, call->name, MAX_QUOTED_NAME_CHARS));
    return NULL;
}

static const struct error *check_scope(struct call *call)
{
    return call->tool->writes && !scopes_allow_writing(call->caller->scopes)
               ? &error_insufficient_scope
               : NULL;
}

static const struct error *validate(struct call *call)
{
    struct buf problems = buf_new(call->arena);
    struct schema_report report;

    if (schema_check(call->tool->input_schema, call->arena, idempotency_arguments(call), &report))
        return NULL;
    for (const struct schema_problem *p = report.problems; p < report.problems + report.count; p++)
        buf_format(&problems, "%s %s; ", *p->path ? p->path : "the arguments", p->message);
    return error_say(call->arena, &failure_invalid_argument, "%scorrect this and call again.",
                     buf_text(&problems));
}

/* The caller was authenticated before any of these. */
static const struct error *(*const stages[])(struct call *call) = {
    find_tool,          check_scope,    idempotency_choose_key,   rate_limits_apply,
    validate,           standing_check, tenants_check_membership, bind_resolve,
    http_request_build, paging_follow,  credential_obtain,        retries_call_backend,
    result_shape,
};

static bool is_for_the_client(const struct error *error)
{
    return error_is(error, &mcp_invalid_params) || error_is(error, &error_insufficient_scope) ||
           error_is(error, &error_invalid_token) || error_is(error, &error_no_memory);
}

/* Neither arguments nor results are logged, nor messages, which quote arguments. */
static void record(const struct call *call, const struct error *error, int64_t elapsed_us)
{
    const struct tool *tool = call->tool;
    const char *outcome = error ? error->code : "OK";
    /* The log line is written last, when the call's own arena may be gone. */
    const char *cause =
        error && error->cause ? str_copy(call->req->arena, str_of(error->cause)) : NULL;

    request_note(call->req, LOG_TEXT("tool", tool->name));
    request_note(call->req, LOG_TEXT("outcome", outcome));
    request_note(call->req, LOG_TEXT("outcome_cause", cause));
    metric_add(&tool_calls, LIST(tool->backend->name, tool->name, text_lower(call->arena, outcome)),
               1);
    metric_observe_us(&tool_duration, LIST(tool->backend->name), elapsed_us);
    if (error && failure_is_a_fault(error))
        metric_add(&tool_faults, LIST(tool->backend->name), 1);
}

const struct error *pipeline_run(struct call *call)
{
    int64_t started_us = clock_us();
    const struct error *error = NULL;

    for (size_t i = 0; !error && i < COUNT_OF(stages); i++)
        error = stages[i](call);
    if (call->tool)
        record(call, error, clock_us() - started_us);
    if (is_for_the_client(error))
        return error;
    call->failure = error ? idempotency_explain(call, error) : NULL;
    return NULL;
}
