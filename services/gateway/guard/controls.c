#include "services/gateway/guard/controls.h"

#include "common/base/env.h"

const struct error *controls_start(struct service *service, struct arena *arena,
                                   struct gateway *gateway)
{
    static const char variable[] = "TENANTGATE_ADMIN_KEY";
    struct secret keys;

    (void)service;
    TRY(env_text(arena, variable, NULL, &keys.reveal));
    return keys.reveal ? keyring_parse(arena, variable, keys, &gateway->admin_key) : NULL;
}

const struct error *controls_check_caller(struct call *call)
{
    (void)call;
    return NULL;
}

const struct error *controls_check_tool(struct call *call)
{
    (void)call;
    return NULL;
}

bool controls_only_read(const struct request *req, const struct caller *caller)
{
    (void)req;
    (void)caller;
    return false;
}

const struct error *controls_admit_connection(struct request *req, const struct caller *caller)
{
    (void)req;
    (void)caller;
    return NULL;
}

const struct error *controls_suspend_connection(struct request *req, const struct caller *caller,
                                                const char *reason)
{
    (void)req;
    (void)caller;
    (void)reason;
    return NULL;
}
