#include "services/gateway/tasks/task_store.h"

#include <string.h>

#include "common/mcp/protocol.h"
#include "services/gateway/identity/connections.h"

#define ID_CHARS 32

/* clang-format off */
#define TASK_COLUMNS \
    " t.id, t.backend, t.tool, t.job_id, t.arguments, t.state, " \
    SQL_TIME("t.created_at") " AS created_at, " SQL_TIME("t.updated_at") " AS updated_at, " \
    SQL_MS("t.expires_at - t.created_at") " AS keep_ms"

/* The join is for a call that waits: its connection may end meanwhile. */
#define FROM_OWN_TASKS \
    " FROM gateway.tasks t JOIN gateway.connections c ON c.id = t.connection_id" \
    " WHERE t.connection_id = $1 AND t.expires_at > now() AND " CONNECTION_IS_LIVE
/* clang-format on */

const struct error error_no_such_task = {
    .status = 200,
    .code = "invalid_params",
    .message = "This connection has no such task. It may have expired.",
    .kind = &mcp_invalid_params,
};

static bool is_id(const char *text)
{
    return text_is_made_of(text, "0123456789abcdef", ID_CHARS) && strlen(text) == ID_CHARS;
}

static struct task_row read_task(const PGresult *rows, size_t row)
{
    return (struct task_row){
        .id = row_text(rows, row, "id"),
        .backend = row_text(rows, row, "backend"),
        .tool = row_text(rows, row, "tool"),
        .job_id = row_text(rows, row, "job_id"),
        .arguments = row_text(rows, row, "arguments"),
        .state = job_state_named(row_text(rows, row, "state")),
        .created_at = row_text(rows, row, "created_at"),
        .updated_at = row_text(rows, row, "updated_at"),
        .keep_ms = row_int(rows, row, "keep_ms"),
    };
}

static const struct error *query_task(struct db *db, const char *sql, struct sql_args args,
                                      struct task_row *out)
{
    const PGresult *rows;

    TRY(db_query_row(db, sql, args, &error_no_such_task, &rows));
    *out = read_task(rows, 0);
    return NULL;
}

const struct error *task_store_has_room(struct db *db, const struct caller *caller, int limit,
                                        bool *out)
{
    static const char sql[] = "SELECT count(*) AS n" FROM_OWN_TASKS " AND t.state = 'working'";
    const PGresult *rows;

    TRY(db_query(db, sql, SQL_ARGS(caller->connection_id), &rows));
    *out = row_int(rows, 0, "n") < limit;
    return NULL;
}

const struct error *task_store_add(struct db *db, const struct caller *caller, int limit,
                                   struct task_row *task)
{
    static const char sql[] =
        "WITH dropped AS (DELETE FROM gateway.tasks WHERE state <> 'working' AND id IN ("
        " SELECT t.id" FROM_OWN_TASKS
        " ORDER BY t.state = 'working' DESC, t.updated_at DESC OFFSET $2))"
        " INSERT INTO gateway.tasks AS t"
        " (connection_id, id, backend, tool, job_id, arguments, expires_at)"
        " VALUES ($1, $3, $4, $5, $6, $7, now() + $8 * interval '1 millisecond')"
        " RETURNING" TASK_COLUMNS;
    struct arena *arena = db->arena;

    return query_task(db, sql,
                      SQL_ARGS(caller->connection_id, text_from_int(arena, limit - 1),
                               random_id(arena), task->backend, task->tool, task->job_id,
                               task->arguments, text_from_int(arena, task->keep_ms)),
                      task);
}

const struct error *task_store_find(struct db *db, const struct caller *caller, const char *id,
                                    struct task_row *out)
{
    static const char sql[] = "SELECT" TASK_COLUMNS FROM_OWN_TASKS " AND t.id = $2";

    if (!is_id(id))
        return &error_no_such_task;
    return query_task(db, sql, SQL_ARGS(caller->connection_id, id), out);
}

const struct error *task_store_end(struct db *db, struct task_row *task, enum job_state state)
{
    static const char sql[] =
        "UPDATE gateway.tasks t SET state = CASE state WHEN 'working' THEN $2 ELSE state END,"
        " updated_at = CASE state WHEN 'working' THEN now() ELSE updated_at END"
        " WHERE id = $1 RETURNING" TASK_COLUMNS;

    return query_task(db, sql, SQL_ARGS(task->id, job_state_name(state)), task);
}

const struct error *task_store_list(struct db *db, const struct caller *caller, const char *cursor,
                                    struct task_page *out)
{
    static const char sql[] =
        "SELECT" TASK_COLUMNS FROM_OWN_TASKS " AND t.id > $2 ORDER BY t.id LIMIT $3";
    const char *one_more = text_from_int(db->arena, TASK_PAGE_SIZE + 1);
    const PGresult *rows;

    if (!cursor || (*cursor && !is_id(cursor)))
        return error_say(db->arena, &mcp_invalid_params, "The cursor is not valid.");
    TRY(db_query(db, sql, SQL_ARGS(caller->connection_id, cursor, one_more), &rows));
    *out = (struct task_page){.tasks = ARENA_ARRAY(db->arena, struct task_row, TASK_PAGE_SIZE)};
    if (!out->tasks)
        return &error_no_memory;
    for (; out->count < rows_count(rows) && out->count < TASK_PAGE_SIZE; out->count++)
        out->tasks[out->count] = read_task(rows, out->count);
    if (rows_count(rows) > TASK_PAGE_SIZE)
        out->next_cursor = out->tasks[TASK_PAGE_SIZE - 1].id;
    return NULL;
}
