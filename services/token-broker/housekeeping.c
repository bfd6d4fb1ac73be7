#include "services/token-broker/housekeeping.h"

#include "common/metrics/metrics.h"
#include "common/store/sweep.h"
#include "services/token-broker/registrations.h"
#include "services/token-broker/vault.h"

static struct metric grants_under_old_keys =
    METRIC_GAUGE("tenantgate_grants_under_old_keys",
                 "Grants found under an old vault key in the last batch.", NULL);

const struct error *housekeeping_sweep(void *context, struct arena *arena)
{
    /* A dropped grant is remembered until no connection from before it can be alive. */
    static const char dropped_grants[] =
        SWEEP_WHERE("broker.grants",
                    "sealed_tokens IS NULL AND refreshed_at < now() - $1 * interval '1 second'");
    const struct broker *broker = context;
    const struct config *config = broker->config;
    int64_t memory_seconds =
        (int64_t)config->seconds.connection_max + config->seconds.session + config->seconds.flow;
    struct db db = {.pool = broker->pool, .arena = arena};

    TRY(db_sweep(&db, LIST(SWEEP_EXPIRED("broker.flows"), SWEEP_EXPIRED("broker.links"),
                           SWEEP_EXPIRED("broker.confirmations"), SWEEP_EXPIRED("broker.erasures"),
                           REGISTRATIONS_SWEEP)));
    return db_query(&db, dropped_grants, SQL_ARGS(text_from_int(arena, memory_seconds)), NULL);
}

const struct error *housekeeping_reseal(void *context, struct arena *arena)
{
    int64_t found = 0;

    TRY(reseal_batch(context, arena, &vault_table, &found));
    TRY(reseal_batch(context, arena, &registrations_table, &found));
    metric_set(&grants_under_old_keys, NULL, found);
    return NULL;
}
