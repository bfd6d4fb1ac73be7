#include "services/gateway/guard/visibility.h"

const struct error *visibility_find(struct call *call, const char *name, const struct tool **out)
{
    (void)call;
    (void)name;
    (void)out;
    *out = catalog_find(gateway_of(call->req)->catalog, call->caller->endpoint, name);
    return NULL;
}
