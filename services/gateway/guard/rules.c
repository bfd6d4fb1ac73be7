#include "services/gateway/guard/rules.h"

const struct error *rules_start(struct service *service, struct arena *arena,
                                struct gateway *gateway)
{
    (void)service;
    (void)arena;
    (void)gateway;
    return NULL;
}

const struct error *rules_check_call(struct call *call)
{
    (void)call;
    return NULL;
}
