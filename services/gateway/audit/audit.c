#include "services/gateway/audit/audit.h"

#include "common/store/sweep.h"
#include "services/gateway/audit/recorder.h"
#include "services/gateway/audit/store.h"
#include "services/gateway/identity/connections.h"

#define LIMIT_PER_SOURCE 30
#define LIMIT_FOR_STRANGERS 120
#define EXPIRY_MEMORY (64 * MIB)

static const struct error *sweep(void *context, struct arena *arena)
{
    const struct gateway *gateway = context;

    return audit_store_sweep(&(struct db){.pool = gateway->pool, .arena = arena},
                             gateway->config->audit.retention_days);
}

const struct error *audit_start(struct service *service, struct arena *arena,
                                struct gateway *gateway)
{
    TRY(recorder_start(service, arena, gateway));
    TRY(service_run_task(service, (struct task){
                                      .name = "recording expired connections",
                                      .step = connections_end_expired,
                                      .context = gateway,
                                      .interval_ms = SWEEP_INTERVAL_MS,
                                      .memory = EXPIRY_MEMORY,
                                  }));
    return service_run_task(service, (struct task){
                                         .name = "sweeping audit events",
                                         .step = sweep,
                                         .context = gateway,
                                         .interval_ms = SWEEP_INTERVAL_MS,
                                     });
}

struct audit_event audit_event_of(const struct caller *caller, const char *action,
                                  const char *outcome)
{
    return (struct audit_event){
        .action = action,
        .outcome = outcome,
        .actor = "agent",
        .user_id = caller->user_id,
        .tenant = caller->tenant,
        .client_id = caller->client_id,
        .connection_id = caller->connection_id,
        .endpoint = caller->endpoint,
    };
}

void audit_note(struct request *req, struct audit_event event)
{
    recorder_note(gateway_of(req)->audit, NULL, &event);
}

void audit_note_limited(struct request *req, const char *source, struct audit_event event)
{
    struct audit *audit = gateway_of(req)->audit;
    bool is_known = event.user_id || text_equal(event.actor, "admin");

    if (recorder_has_quota(audit, text_format(req->arena, "source %s", source), LIMIT_PER_SOURCE) &&
        (is_known || recorder_has_quota(audit, "strangers", LIMIT_FOR_STRANGERS)))
        audit_note(req, event);
}

void audit_note_error_page(struct request *req, const struct error *error)
{
    struct address address = request_address(req, config_of(req)->trusted_proxies);

    audit_note_limited(req, address_bucket(req->arena, &address),
                       (struct audit_event){
                           .action = "page.error",
                           .outcome = error->code,
                           .actor = "user",
                           .detail = JSON(req->arena, J_TEXT("page", req->route->path),
                                          J_TEXT("message", error->message)),
                       });
}

const struct error *audit_write(struct request *req, struct db *db, struct audit_event event)
{
    return audit_write_for_task(gateway_of(req), db, event);
}

const struct error *audit_write_for_task(const struct gateway *gateway, struct db *db,
                                         struct audit_event event)
{
    return recorder_write(gateway->audit, db, NULL, &event);
}

const struct error *audit_erase_user(struct db *db, const char *user_id)
{
    return audit_store_erase(db, user_id);
}
