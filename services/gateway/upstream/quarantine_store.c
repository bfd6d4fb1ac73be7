#include "services/gateway/upstream/quarantine_store.h"

#include "services/gateway/audit/audit.h"

#define HOLD_ENDS "now() + interval '" TEXT_OF(QUARANTINE_HOLD_SECONDS) " seconds'"
#define IS_AMONG_IDS "id IN (SELECT value::uuid FROM json_array_elements_text($1))"
#define DETAIL "id AS quarantine_id, kind, name, locked_pin, found_pin"
#define MAX_ENDED "200"

/* As rules and the audit log know it. */
static const char *tool_name(struct arena *arena, const struct pinned *item)
{
    const char *name = json_get_text_or(json_get(item->entry, "definition"), "name", "");

    if (item->kind == PINNED_INSTRUCTIONS)
        return NULL;
    if (item->kind == MCP_TOOL)
        return name;
    return text_format(arena, "%s:%s", item->kind == MCP_PROMPT ? "prompt" : "resource", name);
}

static const struct error *add(const struct gateway *gateway, struct db *db, const char *replica,
                               struct change change)
{
    static const char sql[] =
        "WITH added AS (INSERT INTO gateway.quarantines (backend, kind, name, locked_pin, found_pin)"
        " VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING RETURNING *),"
        " held AS (INSERT INTO gateway.quarantine_holds SELECT id, $6, " HOLD_ENDS " FROM added)"
        " SELECT " DETAIL " FROM added";
    const struct pinned *item = change.item;
    const PGresult *rows;

    TRY(db_query(db, sql,
                 SQL_ARGS(change.backend->name, pinned_noun(item->kind), item->name, item->pin,
                          change.found_pin, replica),
                 &rows));
    if (!rows_count(rows))
        return NULL;
    return audit_write_for_task(gateway, db,
                                (struct audit_event){
                                    .action = "quarantine.begin",
                                    .outcome = "OK",
                                    .actor = "system",
                                    .backend = change.backend->name,
                                    .tool = tool_name(db->arena, item),
                                    .detail = row_as_json(db->arena, rows, 0),
                                });
}

const struct error *quarantine_store_add(const struct gateway *gateway, struct db *db,
                                         const char *replica, struct change change)
{
    TRY(db_begin(db));
    return db_finish(db, add(gateway, db, replica, change));
}

const struct error *quarantine_store_each(struct db *db, db_visitor *visit, void *context)
{
    static const char sql[] = "SELECT id, backend, kind, name, locked_pin FROM gateway.quarantines";

    return db_each_row(db, sql, SQL_NO_ARGS, visit, context);
}

const struct error *quarantine_store_hold(struct db *db, const char *replica, const char *ids)
{
    static const char sql[] =
        "INSERT INTO gateway.quarantine_holds SELECT id, $2, " HOLD_ENDS
        " FROM gateway.quarantines WHERE " IS_AMONG_IDS " FOR KEY SHARE"
        " ON CONFLICT (quarantine_id, replica) DO UPDATE SET expires_at = excluded.expires_at";

    return db_query(db, sql, SQL_ARGS(ids, replica), NULL);
}

/* Those of replicas that crashed go too. */
const struct error *quarantine_store_let_go(struct db *db, const char *replica)
{
    static const char sql[] =
        "DELETE FROM gateway.quarantine_holds WHERE replica = $1 OR expires_at < now()";

    return db_query(db, sql, SQL_ARGS(replica), NULL);
}

static const struct error *end(const struct gateway *gateway, struct db *db, const char *ids)
{
    static const char sql[] =
        "DELETE FROM gateway.quarantines WHERE id = ANY (ARRAY("
        " SELECT id FROM gateway.quarantines q WHERE " IS_AMONG_IDS " AND NOT EXISTS ("
        "  SELECT FROM gateway.quarantine_holds WHERE quarantine_id = q.id AND expires_at > now())"
        " LIMIT " MAX_ENDED " FOR UPDATE SKIP LOCKED))"
        " RETURNING backend, " DETAIL;
    const char *const *detail = LIST("quarantine_id", "kind", "name", "locked_pin", "found_pin");
    const PGresult *rows;

    TRY(db_query(db, sql, SQL_ARGS(ids), &rows));
    for (size_t row = 0; row < rows_count(rows); row++)
        TRY(audit_write_for_task(
            gateway, db,
            (struct audit_event){
                .action = "quarantine.end",
                .outcome = "OK",
                .actor = "system",
                .backend = row_text(rows, row, "backend"),
                .detail = json_pick(db->arena, row_as_json(db->arena, rows, row), detail),
            }));
    return NULL;
}

const struct error *quarantine_store_end(const struct gateway *gateway, struct db *db,
                                         const char *ids)
{
    TRY(db_begin(db));
    return db_finish(db, end(gateway, db, ids));
}
