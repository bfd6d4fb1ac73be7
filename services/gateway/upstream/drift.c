#include "services/gateway/upstream/drift.h"

const struct error *drift_start(struct service *service, struct arena *arena,
                                struct gateway *gateway)
{
    (void)service, (void)arena, (void)gateway;
    return NULL;
}

const struct error *drift_admit(struct call *call)
{
    (void)call;
    return NULL;
}

const struct error *drift_recheck(struct call *call)
{
    (void)call;
    return NULL;
}

void drift_notice(const struct gateway *gateway, const struct backend *backend,
                  const struct caller *caller)
{
    (void)gateway, (void)backend, (void)caller;
}

bool drift_hides(const struct gateway *gateway, const struct tool *tool)
{
    (void)gateway, (void)tool;
    return false;
}

uint64_t drift_generation(const struct gateway *gateway, const struct backend *backend)
{
    (void)gateway, (void)backend;
    return 0;
}
