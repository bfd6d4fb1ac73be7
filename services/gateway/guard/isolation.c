#include "services/gateway/guard/isolation.h"

const struct error *isolation_start(struct service *service, struct arena *arena,
                                    struct gateway *gateway)
{
    (void)service, (void)arena, (void)gateway;
    return NULL;
}

const struct error *isolation_admit(struct call *call)
{
    (void)call;
    return NULL;
}

void isolation_leave(struct call *call, const struct error *error)
{
    (void)call, (void)error;
}
