/* report-api: workspaces, plans and reports, behind an ordinary OAuth resource server. */
#include "common/base/env.h"
#include "common/service/service.h"
#include "services/report-api/access_token.h"
#include "services/report-api/api.h"
#include "services/report-api/backlog.h"
#include "services/report-api/bodies.h"
#include "services/report-api/clerk/signature.h"
#include "services/report-api/data/batch.h"
#include "services/report-api/replies.h"
#include "services/report-api/waiting.h"
#include "services/report-api/wakeup.h"

#define SCHEMA_VERSION 1
#define PUBLIC_THREADS 128
#define ADMIN_THREADS 16
/* A ceiling, which only a batch of data comes near: it is parsed, hashed and printed again. */
#define REQUEST_MEMORY (64 * BATCH_MAX_BYTES)

static const struct error *read_admin_key(struct arena *arena, const struct keyring **out)
{
    static const char variable[] = "REPORT_API_ADMIN_KEY";
    struct secret keys;

    TRY(env_text(arena, variable, NULL, &keys.reveal));
    return keys.reveal ? keyring_parse(arena, variable, keys, out) : NULL;
}

static const struct error *build(struct arena *arena, struct report_api *api)
{
    TRY(access_tokens_from_env(arena, &api->tokens));
    TRY(db_pool_from_env(arena, "main", "REPORT_API_DATABASE_URL", &api->pool));
    TRY(read_admin_key(arena, &api->admin_key));
    TRY(clerk_keys_from_env(arena, &api->clerk_keys));
    return bodies_load(arena, &api->bodies);
}

static struct listener listener_for(struct report_api *api, const struct route *routes, int threads)
{
    return (struct listener){
        .routes = routes,
        .app = api,
        .threads = threads,
        .request_memory = REQUEST_MEMORY,
        .render_error = reply_error,
        .adopts_request_id = true,
    };
}

static const struct error *set_up(struct service *service, struct arena *arena)
{
    static struct report_api api;

    TRY(build(arena, &api));
    TRY(wakeup_install(service, arena, &api.wakeup));
    TRY(service_await_schema(service, api.pool, "reports", SCHEMA_VERSION));
    TRY(service_run_task(service, (struct task){
                                      .name = "measuring the queue",
                                      .step = backlog_measure,
                                      .context = api.pool,
                                      .interval_ms = BACKLOG_INTERVAL_MS,
                                  }));
    if (api.admin_key)
        TRY(service_listen_internal(service,
                                    listener_for(&api, report_admin_routes, ADMIN_THREADS)));
    TRY(service_listen_public(service, listener_for(&api, report_public_routes, PUBLIC_THREADS)));
    return waiting_install(service, arena, api.pool, service_public_threads(service), &api.waiting);
}

int main(int argc, char **argv)
{
    return service_main("report-api", set_up, argc, argv);
}
