#include "services/gateway/upstream/drift_check.h"

#include "common/metrics/metrics.h"
#include "services/gateway/tools/catalog.h"

static struct metric checks =
    METRIC_COUNTER("tenantgate_upstream_checks_total",
                   "Comparisons of an upstream's definitions with the lock.", "backend", "outcome");
static struct metric quarantined =
    METRIC_GAUGE("tenantgate_upstream_quarantined",
                 "Definitions that an upstream has changed since they were locked.", "backend");

static void collect(void *context)
{
    const struct checked *upstream = context;

    metric_set(&quarantined, LIST(upstream->backend->name),
               (int64_t)quarantine_count(upstream->quarantine));
}

const struct error *check_init(struct quarantines *quarantines, struct arena *arena,
                               const struct gateway *gateway, const struct backend *backend,
                               struct checked *out)
{
    const cJSON *locked = json_get(catalog_lock(gateway->catalog), "backends");

    *out = (struct checked){.gateway = gateway, .backend = backend};
    TRY(pins_load(arena, json_get(locked, backend->name), &out->pins));
    out->quarantine = quarantine_new(quarantines, arena, backend, &out->pins);
    if (!out->quarantine)
        return &error_no_memory;
    metric_declare_each(&checks, backend->name, LIST("ok", "failed"));
    return metrics_add_collector(arena, collect, out);
}

static void impose(const struct checked *upstream, const struct comparison *comparison)
{
    for (size_t i = 0; i < upstream->pins.count; i++) {
        const struct pinned *item = &upstream->pins.items[i];
        const char *found = comparison->found[i];

        if (found && !text_equal(found, item->pin))
            quarantine_impose(upstream->quarantine, item, found);
    }
}

const struct error *check_run(const struct checked *upstream, struct mcp_server server,
                              struct arena *arena, size_t max_bytes, int64_t deadline_ms,
                              struct check *out)
{
    const struct error *error;

    out->releases = quarantine_releases(upstream->quarantine);
    server = mcp_for_survey(server, arena, upstream->backend->upstream->allows_sampling);
    server.base.max_reply_bytes = max_bytes;
    error = mcp_survey(server, arena, upstream->pins.kinds, deadline_ms, &out->survey);
    TRY(pins_compare(&upstream->pins, arena, &out->survey, &out->comparison));
    /* The survey may be from before the revert that led to a release. */
    if (check_still_counts(upstream, out->releases))
        impose(upstream, &out->comparison);
    return error;
}

bool check_still_counts(const struct checked *upstream, uint64_t releases)
{
    return releases == quarantine_releases(upstream->quarantine);
}

void check_count(const struct checked *upstream, bool is_ok)
{
    metric_add(&checks, LIST(upstream->backend->name, is_ok ? "ok" : "failed"), 1);
}
