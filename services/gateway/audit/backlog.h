/* Rows that wait in memory to be stored, oldest first. For any thread. */
#pragma once

#include "common/base/error.h"

struct backlog;

/* NULL on failure. Lives as long as the arena. */
struct backlog *backlog_new(struct arena *arena, size_t max_bytes);

/* Copies the row. False if there is no room. The last eighth is only for rows that are vital. */
bool backlog_add(struct backlog *backlog, const char *row, bool is_vital) MUST_CHECK;

/* Passes the rows that were there when it began to `store`, as JSON arrays, and forgets each batch
 * that was stored. `arena` is for the error. */
typedef const struct error *backlog_store(void *context, struct arena *arena, const char *rows);
const struct error *backlog_flush(struct backlog *backlog, struct arena *arena,
                                  backlog_store *store, void *context) MUST_CHECK;

struct backlog_size {
    size_t rows;
    size_t bytes;
};

struct backlog_size backlog_size(struct backlog *backlog);
