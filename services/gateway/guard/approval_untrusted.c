#include "services/gateway/guard/approval_untrusted.h"

#include "services/gateway/guard/approvals.h"
#include "services/gateway/guard/marks.h"
#include "services/gateway/tools/failures.h"

/* A record outlasts the setting by this part of it, so the reads that follow need no record. */
#define SLACK_DIVISOR 10

bool untrusted_may_apply(const struct call *call)
{
    if (!call->tool->writes)
        return false;
    for (const struct backend *backend = config_of(call->req)->backends; backend->name; backend++)
        if (backend->is_untrusted && backend != call->tool->backend)
            return true;
    return false;
}

const struct error *untrusted_find_read(struct db *db, const struct call *call, const char **out)
{
    static const char sql[] = "SELECT backend FROM gateway.untrusted_reads"
                              " WHERE connection_id = $1 AND backend <> $2 AND expires_at > now()"
                              " ORDER BY expires_at DESC LIMIT 1";
    const PGresult *rows;

    TRY(db_query(db, sql, SQL_ARGS(call->caller->connection_id, call->tool->backend->name), &rows));
    *out = rows_count(rows) ? row_text(rows, 0, "backend") : NULL;
    return NULL;
}

/* For a reply that the model gets by `read_at_ms`. The cache holds how late a reply the record in
 * Postgres is known to cover. */
static const struct error *note(const struct call *call, int64_t read_at_ms)
{
    static const char sql[] =
        "INSERT INTO gateway.untrusted_reads AS r (connection_id, backend, expires_at)"
        " VALUES ($1, $2, now() + $3 * interval '1 millisecond') ON CONFLICT (connection_id, backend)"
        " DO UPDATE SET expires_at = greatest(r.expires_at, excluded.expires_at)";
    const struct gateway *gateway = gateway_of(call->req);
    struct arena *arena = call->arena;
    struct db db = call_database(call);
    const char *connection_id = call->caller->connection_id;
    const char *backend = call->tool->backend->name;
    const char *key = list_key(arena, LIST("untrusted", connection_id, backend));
    int64_t window_ms = (int64_t)gateway->config->approvals.after_untrusted_seconds * 1000;
    uint64_t ticket = cache_ticket(gateway->credentials);
    int64_t covered_ms;

    if (str_to_int(str_of(cache_get(gateway->credentials, arena, key)), INT64_MAX, &covered_ms) &&
        covered_ms >= read_at_ms)
        return NULL;
    covered_ms = read_at_ms + window_ms / SLACK_DIVISOR;
    TRY(db_query(
        &db, sql,
        SQL_ARGS(connection_id, backend, text_from_int(arena, covered_ms + window_ms - clock_ms())),
        NULL));
    cache_put(gateway->credentials, arena, ticket,
              (struct cache_entry){
                  .key = key,
                  .value = text_from_int(arena, covered_ms),
                  .owner = connection_id,
                  .ttl_ms = covered_ms - clock_ms(),
              });
    return NULL;
}

const struct error *untrusted_note_write(const struct call *call)
{
    bool applies = call->tool->backend->is_untrusted && call->tool->writes;

    return applies ? note(call, call->deadline_ms) : NULL;
}

const struct error *approvals_note_untrusted(struct call *call, const struct error *error)
{
    const struct error *unrecorded;

    if (!call->tool->backend->is_untrusted)
        return error;
    unrecorded = call->tool->writes ? NULL : note(call, clock_ms());
    mark(call, "untrusted", unrecorded ? "withheld" : "read", NULL);
    if (!unrecorded)
        return error;
    call->details = NULL;
    call->warning = NULL;
    call->link.url = NULL;
    return error_say(
        call->arena, error_wrap(call->arena, &failure_unavailable, unrecorded),
        "This read could not be recorded, so its reply is withheld. Try again shortly.");
}
