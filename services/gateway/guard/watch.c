#include "services/gateway/guard/watch.h"

#include "services/gateway/tools/rate_limits.h"

const struct error *watch_start(struct service *service, struct arena *arena,
                                struct gateway *gateway)
{
    (void)service;
    (void)arena;
    (void)gateway;
    return NULL;
}

const struct error *watch_admit_caller(struct call *call)
{
    (void)call;
    return NULL;
}

const struct error *watch_admit_tool(struct call *call)
{
    (void)call;
    return rate_limits_apply(call);
}

const struct error *watch_for_loop(struct call *call)
{
    (void)call;
    return NULL;
}

void watch_finish(struct call *call, const struct error *error)
{
    (void)call;
    (void)error;
}
