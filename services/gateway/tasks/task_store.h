/* Tasks in Postgres. A row says which job a task follows and how it ended, and holds no result. */
#pragma once

#include "services/gateway/identity/caller.h"
#include "services/gateway/tools/job.h"

#define TASK_PAGE_SIZE 100

struct task_row {
    const char *id;
    const char *backend;
    const char *tool;   /* that started the job */
    const char *job_id; /* this and the next are JSON text */
    const char *arguments;
    enum job_state state;
    const char *created_at; /* these two are RFC 3339 */
    const char *updated_at;
    int64_t keep_ms;
};

struct task_page {
    struct task_row *tasks;
    size_t count;
    const char *next_cursor; /* NULL on the last page */
};

/* The one answer for a task that is unknown, expired, or not this connection's. */
extern const struct error error_no_such_task;

/* Whether fewer than `limit` of the connection's tasks are working. */
const struct error *task_store_has_room(struct db *db, const struct caller *caller, int limit,
                                        bool *out) MUST_CHECK;

/* Stores the job's part of `task` and its keep_ms, and fills in the rest. Past the limit, tasks
 * that have ended make way. It never refuses for lack of room, since the job has started. */
const struct error *task_store_add(struct db *db, const struct caller *caller, int limit,
                                   struct task_row *task) MUST_CHECK;

/* `id` may be anything, or NULL. */
const struct error *task_store_find(struct db *db, const struct caller *caller, const char *id,
                                    struct task_row *out) MUST_CHECK;

/* The first ending stands, so read `task` again afterwards. */
const struct error *task_store_end(struct db *db, struct task_row *task,
                                   enum job_state state) MUST_CHECK;

/* The cursor of the first page is "". */
const struct error *task_store_list(struct db *db, const struct caller *caller, const char *cursor,
                                    struct task_page *out) MUST_CHECK;
