#include "services/report-api/backlog.h"

#include "common/metrics/metrics.h"
#include "common/store/db.h"

static struct metric jobs = METRIC_GAUGE(
    "tenantgate_queue_jobs", "Unfinished jobs, among the first 10,000 in line.", "state");
static struct metric oldest_due_age =
    METRIC_GAUGE("tenantgate_queue_oldest_due_age_seconds",
                 "The longest that one of them has waited for a worker.", NULL);

const struct error *backlog_measure(void *pool, struct arena *arena)
{
    static const char sql[] =
        "SELECT *, " SQL_MS("longest_wait") " AS wait_ms FROM reports.measure_queue()";
    static const char *const states[] = {"due", "running", "postponed"};
    const PGresult *rows;

    TRY(db_query(&(struct db){.pool = pool, .arena = arena}, sql, SQL_NO_ARGS, &rows));
    for (size_t i = 0; i < COUNT_OF(states); i++)
        metric_set(&jobs, LIST(states[i]), row_int(rows, 0, states[i]));
    metric_set_us(&oldest_due_age, NULL, row_int(rows, 0, "wait_ms") * 1000);
    return NULL;
}
