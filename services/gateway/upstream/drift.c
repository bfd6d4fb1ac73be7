#include "services/gateway/upstream/drift.h"

#include "services/gateway/guard/marks.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/upstream/drift_shared.h"
#include "services/gateway/upstream/drift_users.h"

#define USER_RESULTS_BYTES (16 * MIB)

struct upstream_checks {
    struct checked upstream;
    struct shared_checks *shared; /* one of these two */
    struct user_checks *users;
};

/* The gateway has none if it has no upstream. */
struct drift {
    struct upstream_checks *backends; /* one for each of the config's */
    struct quarantines *quarantines;
    struct cache *user_results;
};

static const struct error *start_one(struct service *service, struct arena *arena,
                                     const struct gateway *gateway, const struct backend *backend)
{
    const struct drift *drift = gateway->drift;
    struct upstream_checks *checks = &drift->backends[backend - gateway->config->backends];

    TRY(check_init(drift->quarantines, arena, gateway, backend, &checks->upstream));
    shared_checks_declare_metrics(backend);
    if (!backend_is_per_user(backend))
        return shared_checks_start(service, arena, &checks->upstream, &checks->shared);
    checks->users = user_checks_new(arena, &checks->upstream, drift->user_results);
    return checks->users ? NULL : &error_no_memory;
}

const struct error *drift_start(struct service *service, struct arena *arena,
                                struct gateway *gateway)
{
    const struct backend *backends = gateway->config->backends;
    bool has_upstream = false;
    struct drift *drift;
    size_t count;

    for (count = 0; backends[count].name; count++)
        has_upstream = has_upstream || backends[count].upstream;
    if (!has_upstream)
        return NULL;
    gateway->drift = drift = ARENA_NEW(arena, struct drift);
    if (!drift)
        return &error_no_memory;
    drift->backends = ARENA_ARRAY(arena, struct upstream_checks, count);
    drift->user_results = cache_new(arena, USER_RESULTS_BYTES);
    if (!drift->backends || !drift->user_results)
        return &error_no_memory;
    TRY(quarantines_start(service, arena, gateway, &drift->quarantines));
    for (size_t i = 0; i < count; i++)
        if (backends[i].upstream)
            TRY(start_one(service, arena, gateway, &backends[i]));
    return NULL;
}

/* NULL unless it is an upstream. */
static const struct upstream_checks *checks_of(const struct gateway *gateway,
                                               const struct backend *backend)
{
    return backend && backend->upstream
               ? &gateway->drift->backends[backend - gateway->config->backends]
               : NULL;
}

static const struct pinned *item_of(const struct upstream_checks *checks, const struct tool *tool)
{
    return checks ? pins_find_entry(&checks->upstream.pins, tool->entry) : NULL;
}

/* Not a violation: a client's list may be from before the change. */
static const struct error *refuse(struct call *call, const char *action,
                                  const struct error *failure)
{
    mark(call, "lock", action, NULL);
    return failure;
}

const struct error *drift_admit(struct call *call)
{
    const struct upstream_checks *checks = checks_of(gateway_of(call->req), call->tool->backend);
    const struct pinned *item = item_of(checks, call->tool);

    if (!item)
        return NULL;
    if (quarantine_holds(checks->upstream.quarantine, item))
        return refuse(call, "quarantined", &failure_quarantined);
    if (checks->shared && shared_checks_miss(checks->shared, item))
        return refuse(call, "not_offered", &failure_not_offered);
    return NULL;
}

const struct error *drift_recheck(struct call *call)
{
    const struct upstream_checks *checks = checks_of(gateway_of(call->req), call->tool->backend);
    const struct pinned *item = item_of(checks, call->tool);
    const struct error *error =
        item && checks->users ? user_checks_admit(checks->users, call, item) : NULL;

    if (error_is(error, &failure_not_offered))
        return refuse(call, "not_offered", error);
    TRY(error);
    return drift_admit(call);
}

void drift_notice(const struct gateway *gateway, const struct backend *backend,
                  const struct caller *caller)
{
    const struct upstream_checks *checks = checks_of(gateway, backend);

    if (checks && checks->shared)
        shared_checks_notice(checks->shared);
    else if (checks)
        user_checks_notice(checks->users, caller);
}

bool drift_hides(const struct gateway *gateway, const struct tool *tool)
{
    const struct upstream_checks *checks = checks_of(gateway, tool->backend);
    const struct pinned *item;

    if (!checks || !quarantine_count(checks->upstream.quarantine))
        return false;
    item = item_of(checks, tool);
    return item && quarantine_holds(checks->upstream.quarantine, item);
}

uint64_t drift_generation(const struct gateway *gateway, const struct backend *backend)
{
    const struct upstream_checks *checks = checks_of(gateway, backend);

    return checks ? quarantine_generation(checks->upstream.quarantine) : 0;
}
