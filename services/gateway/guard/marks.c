#include "services/gateway/guard/marks.h"

#include "common/metrics/metrics.h"

static struct metric actions = METRIC_COUNTER("tenantgate_guardrail_actions_total",
                                              "What guardrails did to calls.", "layer", "action");

void mark(struct call *call, const char *layer, const char *action, const char *detail)
{
    if (!call->marks)
        call->marks = json_new_array(call->arena);
    json_add(call->arena, call->marks,
             J_VALUE(NULL, JSON(call->arena, J_TEXT("layer", layer), J_TEXT("action", action),
                                J_TEXT("detail", detail))));
    metric_add(&actions, LIST(layer, action), 1);
}

void mark_violation(struct call *call, const char *layer, const char *action, const char *detail)
{
    mark(call, layer, action, detail);
    call->is_violation = true;
}
