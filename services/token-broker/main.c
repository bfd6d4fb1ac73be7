#include "common/service/service.h"
#include "common/store/sweep.h"
#include "services/token-broker/broker.h"
#include "services/token-broker/housekeeping.h"
#include "services/token-broker/leases.h"
#include "services/token-broker/places.h"
#include "services/token-broker/redemption.h"
#include "services/token-broker/revocations.h"
#include "services/token-broker/sessions.h"
#include "services/token-broker/tokens.h"

#define SCHEMA_VERSION 2
#define RESEAL_INTERVAL_MS 1000
#define REVOKE_INTERVAL_MS 1000

static const struct error *setup(struct service *service, struct arena *arena)
{
    static struct broker broker;

    TRY(config_load(arena, NULL, CONFIG_FOR_BROKER, &broker.config));
    TRY(keyring_from_env(arena, "TENANTGATE_VAULT_KEYS", &broker.vault_keys));
    TRY(keyring_from_env(arena, "TENANTGATE_GATEWAY_TO_BROKER_KEY", &broker.gateway_key));
    TRY(keyring_from_env(arena, "TENANTGATE_VERIFIER_TO_BROKER_KEY", &broker.verifier_key));
    TRY(db_pool_from_env(arena, "main", "TENANTGATE_BROKER_DATABASE_URL", &broker.pool));
    TRY(sessions_init(arena, &broker));
    broker.leases = leases_new(arena);
    broker.places = places_new(arena, broker.config);
    TRY(error_if_arena_failed(arena));
    for (const struct provider *provider = broker.config->providers; provider->name; provider++) {
        redemption_declare_metrics(provider);
        revocations_declare_metrics(provider);
        tokens_declare_metrics(provider);
    }

    TRY(service_await_schema(service, broker.pool, "broker", SCHEMA_VERSION));
    TRY(service_run_task(service, (struct task){
                                      .name = "renewing leases",
                                      .step = leases_renew,
                                      .context = &broker,
                                      .interval_ms = LEASE_RENEWAL_MS,
                                  }));
    TRY(service_run_task(service, (struct task){
                                      .name = "sweeping",
                                      .step = housekeeping_sweep,
                                      .context = &broker,
                                      .interval_ms = SWEEP_INTERVAL_MS,
                                  }));
    TRY(service_run_task(service, (struct task){
                                      .name = "resealing",
                                      .step = housekeeping_reseal,
                                      .context = &broker,
                                      .interval_ms = RESEAL_INTERVAL_MS,
                                  }));
    TRY(service_run_task(service, (struct task){
                                      .name = "revoking",
                                      .step = revocations_retry,
                                      .context = &broker,
                                      .interval_ms = REVOKE_INTERVAL_MS,
                                  }));
    TRY(service_run_task(service, (struct task){
                                      .name = "revoking at upstreams",
                                      .step = revocations_retry_upstreams,
                                      .context = &broker,
                                      .interval_ms = REVOKE_INTERVAL_MS,
                                  }));
    return service_listen_internal(
        service,
        (struct listener){.routes = broker_routes, .app = &broker, .threads = BROKER_THREADS});
}

int main(int argc, char **argv)
{
    return service_main("token-broker", setup, argc, argv);
}
