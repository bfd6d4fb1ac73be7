#include "services/gateway/guard/approvals.h"

const struct error *approvals_start(struct service *service, struct arena *arena,
                                    struct gateway *gateway)
{
    (void)service;
    (void)arena;
    (void)gateway;
    return NULL;
}

const struct error *approvals_require(struct call *call)
{
    (void)call;
    return NULL;
}

const struct error *approvals_spend(struct call *call, struct db *db)
{
    (void)call;
    (void)db;
    return NULL;
}

const struct error *approvals_note_untrusted(struct call *call, const struct error *error)
{
    (void)call;
    (void)error;
    return error;
}
