#include "services/gateway/audit/backlog.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/buf.h"

#define BATCH_BYTES (512 * KIB)
#define BATCH_MEMORY (16 * BATCH_BYTES)
#define RESERVED_PART 8

struct entry {
    struct entry *next;
    size_t bytes; /* of all this */
    char row[];
};

struct backlog {
    pthread_mutex_t flushing; /* only its holder removes entries */
    pthread_mutex_t lock;     /* for the rest; never held during a wait */
    struct entry *first;
    struct entry **end;
    struct backlog_size size;
    size_t max_bytes;
};

static void forget(struct backlog *backlog, size_t rows)
{
    pthread_mutex_lock(&backlog->lock);
    for (; rows && backlog->first; rows--) {
        struct entry *entry = backlog->first;

        backlog->first = entry->next;
        backlog->size.rows--;
        backlog->size.bytes -= entry->bytes;
        explicit_bzero(entry, entry->bytes);
        free(entry);
    }
    if (!backlog->first)
        backlog->end = &backlog->first;
    pthread_mutex_unlock(&backlog->lock);
}

static void backlog_release(void *backlog)
{
    forget(backlog, SIZE_MAX);
}

struct backlog *backlog_new(struct arena *arena, size_t max_bytes)
{
    struct backlog *backlog = ARENA_NEW(arena, struct backlog);

    if (backlog)
        *backlog = (struct backlog){
            .flushing = PTHREAD_MUTEX_INITIALIZER,
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .end = &backlog->first,
            .max_bytes = max_bytes,
        };
    return arena_own(arena, backlog, backlog_release);
}

bool backlog_add(struct backlog *backlog, const char *row, bool is_vital)
{
    size_t reserve = is_vital ? 0 : backlog->max_bytes / RESERVED_PART;
    size_t row_bytes = strlen(row) + 1;
    struct entry *entry = malloc(sizeof(*entry) + row_bytes);
    bool fits;

    if (!entry)
        return false;
    entry->next = NULL;
    entry->bytes = sizeof(*entry) + row_bytes;
    memcpy(entry->row, row, row_bytes);

    pthread_mutex_lock(&backlog->lock);
    fits = backlog->size.bytes + entry->bytes <= backlog->max_bytes - reserve;
    if (fits) {
        *backlog->end = entry;
        backlog->end = &entry->next;
        backlog->size.rows++;
        backlog->size.bytes += entry->bytes;
    }
    pthread_mutex_unlock(&backlog->lock);
    if (!fits)
        free(entry);
    return fits;
}

struct backlog_size backlog_size(struct backlog *backlog)
{
    struct backlog_size size;

    pthread_mutex_lock(&backlog->lock);
    size = backlog->size;
    pthread_mutex_unlock(&backlog->lock);
    return size;
}

/* Returns how many rows it printed. */
static size_t print_batch(struct backlog *backlog, size_t max_rows, struct buf *out)
{
    size_t rows = 0;

    pthread_mutex_lock(&backlog->lock);
    for (const struct entry *entry = backlog->first;
         entry && rows < max_rows && out->len < BATCH_BYTES; entry = entry->next) {
        buf_add_char(out, rows++ ? ',' : '[');
        buf_add(out, entry->row);
    }
    pthread_mutex_unlock(&backlog->lock);
    buf_add_char(out, ']');
    return rows;
}

static const struct error *flush_batch(struct backlog *backlog, struct arena *arena,
                                       backlog_store *store, void *context, size_t *left)
{
    struct buf batch = buf_new(arena);
    size_t rows = print_batch(backlog, *left, &batch);

    TRY(error_if_arena_failed(arena));
    TRY(store(context, arena, buf_text(&batch)));
    forget(backlog, rows);
    *left -= rows;
    return NULL;
}

const struct error *backlog_flush(struct backlog *backlog, struct arena *arena,
                                  backlog_store *store, void *context)
{
    const struct error *error = NULL;

    pthread_mutex_lock(&backlog->flushing);
    for (size_t left = backlog_size(backlog).rows; left && !error;) {
        struct arena *scratch = arena_new(BATCH_MEMORY);

        error = scratch ? flush_batch(backlog, scratch, store, context, &left) : &error_no_memory;
        if (error) /* copied, since its words are about to go */
            error = error_because(arena, &error_unavailable, "%s", error_describe(arena, error));
        arena_free(scratch);
    }
    pthread_mutex_unlock(&backlog->flushing);
    return error;
}
