#include "common/base/env.h"
#include "common/crypto/signing.h"
#include "common/service/service.h"
#include "common/store/sweep.h"
#include "services/gateway/audit/audit.h"
#include "services/gateway/gateway.h"
#include "services/gateway/guard/approvals.h"
#include "services/gateway/guard/controls.h"
#include "services/gateway/guard/hooks.h"
#include "services/gateway/guard/isolation.h"
#include "services/gateway/guard/rules.h"
#include "services/gateway/guard/watch.h"
#include "services/gateway/identity/revocations.h"
#include "services/gateway/identity/uses.h"
#include "services/gateway/mcp/subscriptions.h"
#include "services/gateway/oauth/clients.h"
#include "services/gateway/oauth/token.h"
#include "services/gateway/tools/catalog.h"
#include "services/gateway/tools/pipeline.h"
#include "services/gateway/upstream/drift.h"
#include "services/gateway/upstream/link.h"

#define SCHEMA_VERSION 7
#define PUBLIC_THREADS 1600
#define MESSAGE_MEMORY_MIB 1024
#define CREDENTIAL_CACHE_BYTES (32 * MIB)
#define PROFILE_CACHE_BYTES (32 * MIB)
#define FETCH_COUNTER_BYTES (4 * MIB)

static const struct error *sweep(void *context, struct arena *arena)
{
    struct db db = {.pool = ((const struct gateway *)context)->pool, .arena = arena};

    return db_sweep(
        &db, LIST(SWEEP_EXPIRED("gateway.access_tokens"), SWEEP_EXPIRED("gateway.refresh_replies"),
                  SWEEP_EXPIRED("gateway.authorizations"),
                  SWEEP_EXPIRED("gateway.client_assertions"), SWEEP_EXPIRED("gateway.clients"),
                  SWEEP_EXPIRED("gateway.revocations"), SWEEP_EXPIRED("gateway.tasks"),
                  SWEEP_WHERE("gateway.connections", "expires_at < now() - interval '1 day'")));
}

/* A ceiling, not a reservation. It is set well above what the limits allow, so that a write which
 * was sent can always be answered: a reply is parsed, copied, escaped and doubled on its way out.
 */
static size_t request_memory(const struct config *config)
{
    return 48 * MIB + 16 * (size_t)config->limits.request_bytes +
           256 * (size_t)config->limits.backend_reply_bytes;
}

static const struct error *guarded_documents(struct arena *arena, const struct config *config,
                                             struct documents *out)
{
    struct http_client *http;

    TRY(http_client_new_guarded(arena, config->oauth.private_networks, &http));
    return documents_init(arena, http, out);
}

static const struct error *build(struct arena *arena, struct gateway *gateway)
{
    struct http_client *broker_http;

    TRY(config_load(arena, NULL, CONFIG_FOR_GATEWAY, &gateway->config));
    gateway->request_memory = request_memory(gateway->config);
    TRY(clients_check_listed(gateway->config));
    TRY(catalog_load(arena, gateway->config, &gateway->catalog));
    TRY(keyring_from_env(arena, "TENANTGATE_GATEWAY_KEYS", &gateway->keys));
    TRY(signing_keys_new(arena, gateway->keys, &gateway->signing_keys));
    TRY(keyring_from_env(arena, "TENANTGATE_VERIFIER_TO_GATEWAY_KEY", &gateway->verifier_key));
    TRY(db_pool_from_env(arena, "main", "TENANTGATE_GATEWAY_DATABASE_URL", &gateway->pool));

    TRY(http_client_new(arena, &gateway->backend_http));
    TRY(http_client_new(arena, &broker_http));
    TRY(peer_from_env(arena, broker_http, "TENANTGATE_BROKER_URL",
                      "TENANTGATE_GATEWAY_TO_BROKER_KEY", &gateway->broker));
    TRY(guarded_documents(arena, gateway->config, &gateway->client_documents));
    TRY(guarded_documents(arena, gateway->config, &gateway->stranger_documents));

    gateway->credentials = cache_new(arena, CREDENTIAL_CACHE_BYTES);
    gateway->profiles = cache_new(arena, PROFILE_CACHE_BYTES);
    gateway->fetch_counters = cache_new(arena, FETCH_COUNTER_BYTES);
    gateway->uses = uses_new(arena, gateway->pool);
    TRY(cache_publish(gateway->credentials, arena, "credentials"));
    TRY(cache_publish(gateway->profiles, arena, "profiles"));
    return revocations_new(arena, gateway->credentials, &gateway->revocations);
}

static const struct error *listen_public(struct service *service, struct arena *arena,
                                         struct gateway *gateway)
{
    struct listener listener = {
        .routes = gateway_public_routes,
        .app = gateway,
        .threads = PUBLIC_THREADS,
        .request_memory = gateway->request_memory,
    };
    int mib;

    TRY(env_int(arena, "MESSAGE_MEMORY_MIB", MESSAGE_MEMORY_MIB, 1000000, &mib));
    listener.budget =
        budget_new(arena, (size_t)mib * MIB, (size_t)gateway->config->limits.backend_reply_bytes);
    return listener.budget ? service_listen_public(service, listener) : &error_no_memory;
}

static const struct error *(*const parts[])(struct service *, struct arena *, struct gateway *) = {
    audit_start, controls_start,  rules_start, hooks_start, approvals_start,
    watch_start, isolation_start, links_start, drift_start, subscriptions_start,
};

static const struct error *setup(struct service *service, struct arena *arena)
{
    static struct gateway gateway;

    TRY(build(arena, &gateway));
    token_declare_metrics();
    pipeline_declare_metrics(gateway.config);
    TRY(service_await_schema(service, gateway.pool, "gateway", SCHEMA_VERSION));
    TRY(service_run_task(service, (struct task){
                                      .name = "following revocations",
                                      .step = revocations_poll,
                                      .context = gateway.revocations,
                                      .interval_ms = REVOCATIONS_INTERVAL_MS,
                                      .gates_ready = true,
                                  }));
    TRY(service_run_task(service, (struct task){
                                      .name = "noting uses",
                                      .step = uses_store,
                                      .context = gateway.uses,
                                      .interval_ms = USES_INTERVAL_MS,
                                  }));
    TRY(service_run_task(service, (struct task){
                                      .name = "sweeping",
                                      .step = sweep,
                                      .context = &gateway,
                                      .interval_ms = SWEEP_INTERVAL_MS,
                                  }));
    /* Before the parts, which share out its threads. */
    TRY(listen_public(service, arena, &gateway));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        TRY(parts[i](service, arena, &gateway));
    return service_listen_internal(
        service, (struct listener){
                     .routes = router_join(arena, ROUTES(gateway_internal_routes, approval_routes,
                                                         account_routes, admin_routes, audit_routes,
                                                         explain_routes)),
                     .app = &gateway,
                     .request_memory = gateway.request_memory});
}

int main(int argc, char **argv)
{
    return service_main("gateway", setup, argc, argv);
}
