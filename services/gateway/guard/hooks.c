#include "services/gateway/guard/hooks.h"

const struct error *hooks_start(struct service *service, struct arena *arena,
                                struct gateway *gateway)
{
    (void)service;
    (void)arena;
    (void)gateway;
    return NULL;
}

const struct error *hooks_filter(struct call *call, const struct tool *tools, size_t count,
                                 bool *visible)
{
    (void)call;
    (void)tools;
    (void)count;
    (void)visible;
    return NULL;
}

const struct error *hooks_before(struct call *call)
{
    (void)call;
    return NULL;
}

const struct error *hooks_after(struct call *call, const struct error *error)
{
    (void)call;
    (void)error;
    return error;
}
