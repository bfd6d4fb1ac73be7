#include "services/gateway/admin/quarantines.h"

#include "services/gateway/admin/records.h"

#define CREATED_AT SQL_TIME("q.created_at")
#define QUARANTINE_RECORD                                                                 \
    "json_build_object('id', q.id, 'backend', q.backend, 'kind', q.kind, 'name', q.name," \
    " 'locked_pin', q.locked_pin, 'found_pin', q.found_pin, 'created_at', " CREATED_AT ")"
#define RELEASED " RETURNING backend, id AS quarantine_id, kind, name, locked_pin, found_pin"

const struct error *admin_list_quarantines(struct request *req)
{
    static const char sql[] = SQL_PAGE(
        QUARANTINE_RECORD, "q", "gateway.quarantines q WHERE q.backend = coalesce($4, q.backend)");
    struct action action;

    TRY(action_open(req, LIST("backend", PAGE_FIELDS), NULL, &action));
    return records_reply(&action, "quarantines", sql, SQL_ARGS(form_get(&action.query, "backend")));
}

static const struct error *record(struct action *action, const PGresult *rows)
{
    const char *const *detail = LIST("quarantine_id", "kind", "name", "locked_pin", "found_pin");

    for (size_t row = 0; row < rows_count(rows); row++)
        TRY(action_audit(action,
                         (struct audit_event){.action = "admin.quarantine.release",
                                              .backend = row_text(rows, row, "backend")},
                         json_pick(action->arena, row_as_json(action->arena, rows, row), detail)));
    return NULL;
}

static const struct error *release(struct action *action)
{
    static const char sql[] = "DELETE FROM gateway.quarantines WHERE id = $1" RELEASED;
    const struct error *none = action_no_such(action, "quarantine");
    const char *id = request_param(action->req, "quarantine");
    const PGresult *rows;

    if (!db_is_uuid(id))
        return none;
    TRY(db_query_row(&action->db, sql, SQL_ARGS(id), none, &rows));
    TRY(record(action, rows));
    return respond_empty(action->req, 204);
}

const struct error *admin_release_quarantine(struct request *req)
{
    struct action action;

    TRY(action_open(req, NULL, NULL, &action));
    return action_commit(&action, release);
}

/* One that has left the config may still have rows. */
static const struct error *release_backend(struct action *action)
{
    static const char sql[] = "DELETE FROM gateway.quarantines WHERE backend = $1" RELEASED;
    const PGresult *rows;
    const char *backend;

    TRY(action_param(action, "backend", &backend));
    TRY(db_query(&action->db, sql, SQL_ARGS(backend), &rows));
    if (!rows_count(rows) && !config_backend(config_of(action->req), backend))
        return action_no_such(action, "backend");
    TRY(record(action, rows));
    return respond_json(action->req, 200,
                        JSON(action->arena, J_INT("released", (int64_t)rows_count(rows))));
}

const struct error *admin_release_backend(struct request *req)
{
    struct action action;

    TRY(action_open(req, NULL, NULL, &action));
    return action_commit(&action, release_backend);
}
