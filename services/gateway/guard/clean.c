#include "services/gateway/guard/clean.h"

const struct error *clean_reply(struct call *call, const struct error *error)
{
    (void)call;
    (void)error;
    return error;
}
