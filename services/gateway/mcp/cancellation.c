#include "services/gateway/mcp/cancellation.h"

const struct error *mcp_cancel(struct mcp_message *m)
{
    (void)m;
    return NULL;
}

bool cancellation_has_come(struct call *call)
{
    (void)call;
    return false;
}
