#include "services/gateway/tools/rate_limits.h"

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

/* "" if the rule does not apply. */
static const char *counted_under(const struct call *call, const char *per)
{
    if (text_equal(per, "user"))
        return call->caller->user_id;
    if (text_equal(per, "client"))
        return call->caller->client_id;
    if (text_equal(per, "tenant"))
        return tenant_of(call);
    /* search_tools is the gateway's own. */
    if (!call->tool)
        return call->name;
    return text_format(call->arena, "%s/%s", call->tool->backend->name, call->tool->name);
}

const struct error *rate_limits_apply(struct call *call)
{
    const struct gateway *gateway = gateway_of(call->req);
    const struct rate_limit *rules = gateway->config->rate_limits;

    if (call->is_counted)
        return NULL;
    for (const struct rate_limit *rule = rules; rule->per; rule++) {
        const char *subject = counted_under(call, rule->per);
        const char *key = text_format(call->arena, "%td %s", rule - rules, subject);
        int64_t left_ms;

        if (*subject && cache_count(gateway->rate_counters, key, (int64_t)rule->seconds * 1000,
                                    &left_ms) > rule->calls) {
            call->retry_after_seconds = left_ms / 1000 + 1;
            return error_say(call->arena, &failure_rate_limited,
                             "The limit of %d calls in %d seconds for this %s has been "
                             "reached" FAILURE_NOTHING_DONE ".",
                             rule->calls, rule->seconds, rule->per);
        }
    }
    call->is_counted = true;
    return NULL;
}
