#include "services/gateway/tools/standing.h"

#include "common/base/clock.h"
#include "services/gateway/tools/grants.h"

static bool is_tied(const struct provider *provider)
{
    return provider && provider->tied_to;
}

static bool is_due(const struct call *call, const struct provider *provider)
{
    return is_tied(provider) &&
           clock_unix() - call->caller->signed_in_at_ms / 1000 >= provider->recheck_seconds;
}

/* One live grant among them will do. The list ends with NULL. */
static const struct error *require_one_of(struct call *call,
                                          const struct provider *const *providers)
{
    const struct provider *lacking = NULL;

    for (; *providers; providers++) {
        struct grant grant;

        if (!is_due(call, *providers))
            continue;
        TRY(grants_get(call, *providers, &grant));
        if (grant.access_token.reveal)
            return NULL;
        lacking = lacking ? lacking : *providers;
    }
    return lacking ? grants_demand(call, lacking) : NULL;
}

const struct error *standing_check(struct call *call)
{
    const struct endpoint *endpoint = call->caller->endpoint;

    /* The operator has named the one that decides, so no other can stand in for it. */
    if (endpoint->tie)
        return require_one_of(call, (const struct provider *const[]){endpoint->tie, NULL});
    if (is_tied(call->tool->backend->provider))
        return NULL; /* fetching its credential is the same check */
    return require_one_of(call, endpoint->providers);
}
