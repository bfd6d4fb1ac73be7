#include "services/gateway/audit/audit.h"

#include <stdatomic.h>

#include "common/metrics/metrics.h"
#include "common/store/sweep.h"
#include "services/gateway/audit/backlog.h"
#include "services/gateway/audit/recorder.h"
#include "services/gateway/audit/store.h"
#include "services/gateway/identity/connections.h"

#define FLUSH_INTERVAL_MS 250
#define LIMIT_WINDOW_MS 60000
#define LIMIT_PER_SOURCE 30
#define LIMIT_FOR_STRANGERS 120
#define COUNTER_BYTES (1 * MIB)

static struct metric recorded = METRIC_COUNTER("tenantgate_audit_events_total",
                                               "Audit events, by how they were recorded.", "mode");
static struct metric dropped = METRIC_COUNTER("tenantgate_audit_events_dropped_total",
                                              "Audit events that were not stored.", "reason");
static struct metric buffered =
    METRIC_GAUGE("tenantgate_audit_buffer_bytes", "Audit events that wait to be stored.", NULL);

struct audit {
    const struct gateway *gateway;
    struct audit_style style;
    struct backlog *backlog;
    struct cache *counters;
    atomic_bool is_failing;
};

static void print_line(const void *line)
{
    log_write_line(line);
}

/* With an arena of its own, so that a request which ran out of memory is recorded too. */
void recorder_note(struct audit *audit, const struct audit_stamp *stamp,
                   const struct audit_event *event)
{
    struct arena *arena = arena_new(audit->gateway->request_memory);
    struct audit_record record = {0};

    if (arena) {
        struct audit_stamp when = stamp ? *stamp : audit_stamp_new(arena);

        record = audit_record_of(arena, audit->style, &when, event);
    }
    if (!arena || arena_failed(arena)) {
        metric_add(&dropped, LIST("no_memory"), 1);
    } else {
        if (audit->gateway->config->audit.log)
            print_line(record.line);
        /* With a stamp it is the outcome of a write, which would otherwise stay unknown. */
        if (backlog_add(audit->backlog, record.row, stamp != NULL))
            metric_add(&recorded, LIST("batched"), 1);
        else
            metric_add(&dropped, LIST("buffer_full"), 1);
    }
    arena_free(arena);
}

const struct error *recorder_write(struct audit *audit, struct db *db,
                                   const struct audit_stamp *stamp, const struct audit_event *event)
{
    struct audit_stamp when = stamp ? *stamp : audit_stamp_new(db->arena);
    struct audit_record record = audit_record_of(db->arena, audit->style, &when, event);

    TRY(audit_store_rows(db, text_format(db->arena, "[%s]", record.row)));
    metric_add(&recorded, LIST("direct"), 1);
    return audit->gateway->config->audit.log ? db_after_commit(db, print_line, record.line) : NULL;
}

static const struct error *store_batch(void *pool, struct arena *arena, const char *rows)
{
    return audit_store_rows(&(struct db){.pool = pool, .arena = arena}, rows);
}

static const struct error *flush(void *context, struct arena *arena)
{
    struct audit *audit = context;
    const struct error *error =
        backlog_flush(audit->backlog, arena, store_batch, audit->gateway->pool);

    audit->is_failing = error != NULL;
    return error;
}

/* The task reports a failure, and a database that takes no rows may still be read. */
void recorder_catch_up(struct audit *audit, struct arena *arena)
{
    if (!audit->is_failing)
        (void)flush(audit, arena);
}

static const struct error *sweep(void *context, struct arena *arena)
{
    const struct gateway *gateway = ((const struct audit *)context)->gateway;

    return audit_store_sweep(&(struct db){.pool = gateway->pool, .arena = arena},
                             gateway->config->audit.retention_days);
}

/* The service's arena goes after its last request and task, and the pool after this. */
static void flush_at_exit(void *context)
{
    struct audit *audit = context;
    struct arena *arena = arena_new(MIB);
    const struct error *error = arena ? flush(audit, arena) : &error_no_memory;

    if (error)
        LOG(LOG_ERROR, "audit events lost",
            LOG_INT("events", (int64_t)backlog_size(audit->backlog).rows),
            LOG_TEXT("cause", error->cause));
    arena_free(arena);
}

static void collect_size(void *backlog)
{
    metric_set(&buffered, NULL, (int64_t)backlog_size(backlog).bytes);
}

const struct error *audit_start(struct service *service, struct arena *arena,
                                struct gateway *gateway)
{
    struct audit *audit = ARENA_NEW(arena, struct audit);

    if (!audit)
        return &error_no_memory;
    *audit = (struct audit){
        .gateway = gateway,
        .style = {gateway->config->audit.arguments,
                  hmac_new(arena, keyring_derive(gateway->keys, arena, 0, "audit digests"))},
        .backlog = backlog_new(arena, (size_t)gateway->config->audit.buffer_bytes),
        .counters = cache_new(arena, COUNTER_BYTES),
    };
    TRY(error_if_arena_failed(arena));
    gateway->audit = arena_own(arena, audit, flush_at_exit);
    for (const char *const *reason = LIST("buffer_full", "limit", "no_memory"); *reason; reason++)
        metric_declare(&dropped, LIST(*reason));
    metric_declare(&recorded, LIST("batched"));
    metric_declare(&recorded, LIST("direct"));
    TRY(metrics_add_collector(arena, collect_size, audit->backlog));
    TRY(service_run_task(service, (struct task){
                                      .name = "storing audit events",
                                      .step = flush,
                                      .context = audit,
                                      .interval_ms = FLUSH_INTERVAL_MS,
                                  }));
    TRY(service_run_task(service, (struct task){
                                      .name = "recording expired connections",
                                      .step = connections_end_expired,
                                      .context = gateway,
                                      .interval_ms = SWEEP_INTERVAL_MS,
                                      .memory = 64 * MIB,
                                  }));
    return service_run_task(service, (struct task){
                                         .name = "sweeping audit events",
                                         .step = sweep,
                                         .context = audit,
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

bool recorder_has_quota(struct audit *audit, const char *key, int64_t per_minute)
{
    int64_t left_ms;

    if (cache_count(audit->counters, key, LIMIT_WINDOW_MS, &left_ms) <= per_minute)
        return true;
    metric_add(&dropped, LIST("limit"), 1);
    return false;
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

const struct error *audit_erase_user(struct request *req, struct db *db, const char *user_id)
{
    (void)req;
    return audit_store_erase(db, user_id);
}
