#include "services/gateway/tools/rate_limits.h"

#include "services/gateway/guard/marks.h"
#include "services/gateway/tools/failures.h"

/* The same name under another issuer or claim is another customer. */
static const char *tenant_of(const struct call *call)
{
    const struct caller *caller = call->caller;

    if (!*caller->tenant)
        return "";
    return list_key(call->arena, LIST(caller->endpoint->source->client.issuer.url,
                                      caller->tenant_kind, caller->tenant));
}

/* search_tools is the gateway's own, and has no backend. */
static const char *tool_of(const struct call *call)
{
    if (!call->tool)
        return call->name;
    return TEXT_JOIN(call->arena, call->tool->backend->name, "/", call->tool->name);
}

/* "" if the rule does not apply. */
static const char *counted_under(const struct call *call, const char *per, const char *tool)
{
    if (text_equal(per, "user"))
        return call->caller->user_id;
    if (text_equal(per, "client"))
        return call->caller->client_id;
    return text_equal(per, "tenant") ? tenant_of(call) : tool;
}

struct applicable {
    struct quotas quotas;
    const struct rate_limit *rules[COUNTERS_MAX_QUOTAS];
};

/* The config's schema allows no more rules than there is room for. */
static void find_applicable(const struct call *call, const char *tool, struct applicable *out)
{
    const struct rate_limit *rules = config_of(call->req)->rate_limits;

    out->quotas.count = 0;
    for (size_t i = 0; i < COUNTERS_MAX_QUOTAS && rules[i].per; i++) {
        const struct rate_limit *rule = &rules[i];
        const char *subject = counted_under(call, rule->per, tool);

        if (!*subject)
            continue;
        out->rules[out->quotas.count] = rule;
        out->quotas.each[out->quotas.count++] = (struct quota){
            .name =
                TEXT_JOIN(call->arena, "rule ", text_from_int(call->arena, (int64_t)i), " ",
                          text_from_int(call->arena, rule->seconds), " ", rule->per, " ", subject),
            .limit = rule->calls,
            .window_ms = (int64_t)rule->seconds * 1000,
        };
    }
}

static const struct error *refuse_if_short(struct call *call, const struct applicable *applicable,
                                           struct shortage shortage)
{
    const struct rate_limit *rule;

    if (!shortage.wait_ms)
        return NULL;
    rule = applicable->rules[shortage.index];
    mark(call, "watching", "rate_limited", rule->per);
    call->retry_after_seconds = shortage.wait_ms / 1000 + 1;
    return error_say(call->arena, &failure_rate_limited,
                     "The limit of %d calls in %d seconds for this %s has been "
                     "reached" FAILURE_NOTHING_DONE ".",
                     rule->calls, rule->seconds, rule->per);
}

const struct error *rate_limits_check(struct counters *counters, struct call *call)
{
    struct applicable applicable;
    struct shortage shortage;

    if (call->is_counted)
        return NULL;
    find_applicable(call, "", &applicable);
    TRY(counters_peek(counters, call->arena, &applicable.quotas, &shortage));
    return refuse_if_short(call, &applicable, shortage);
}

const struct error *rate_limits_apply(struct counters *counters, struct call *call)
{
    struct applicable applicable;
    struct shortage shortage;

    if (call->is_counted)
        return NULL;
    find_applicable(call, tool_of(call), &applicable);
    TRY(counters_take(counters, call->arena, &applicable.quotas, &shortage));
    call->is_counted = !shortage.wait_ms;
    return refuse_if_short(call, &applicable, shortage);
}

void rate_limits_count_refused(struct counters *counters, struct call *call)
{
    struct applicable applicable;
    struct shortage shortage;

    if (call->is_counted)
        return;
    find_applicable(call, "", &applicable);
    call->is_counted =
        !counters_take(counters, call->arena, &applicable.quotas, &shortage) && !shortage.wait_ms;
}
