#include "services/gateway/audit/recorder.h"

#include <stdatomic.h>

#include "common/metrics/metrics.h"
#include "services/gateway/audit/backlog.h"
#include "services/gateway/audit/store.h"

#define FLUSH_INTERVAL_MS 250
#define QUOTA_WINDOW_MS 60000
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

bool recorder_has_quota(struct audit *audit, const char *key, int64_t per_minute)
{
    int64_t left_ms;

    if (cache_count(audit->counters, key, QUOTA_WINDOW_MS, &left_ms) <= per_minute)
        return true;
    metric_add(&dropped, LIST("limit"), 1);
    return false;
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

const struct error *recorder_start(struct service *service, struct arena *arena,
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
    return service_run_task(service, (struct task){
                                         .name = "storing audit events",
                                         .step = flush,
                                         .context = audit,
                                         .interval_ms = FLUSH_INTERVAL_MS,
                                     });
}
