#include "services/gateway/identity/uses.h"

#include <pthread.h>

#include "common/base/log.h"

#define ID_BYTES 36
#define MAX_WAITING 4096

struct uses {
    struct db_pool *pool;
    pthread_mutex_t lock;
    size_t count;
    char ids[MAX_WAITING][ID_BYTES + 1]; /* each with a comma after it */
};

struct uses *uses_new(struct arena *arena, struct db_pool *pool)
{
    struct uses *uses = ARENA_NEW(arena, struct uses);

    if (uses) {
        uses->pool = pool;
        pthread_mutex_init(&uses->lock, NULL);
    }
    return uses;
}

/* `ids` has commas between them. */
static const struct error *store(const struct uses *uses, struct arena *arena, const char *ids)
{
    static const char sql[] =
        "UPDATE gateway.connections SET used_at = now() WHERE id = ANY (ARRAY(SELECT id"
        " FROM gateway.connections WHERE id = ANY (string_to_array($1, ',')::uuid[])"
        " FOR NO KEY UPDATE SKIP LOCKED))";
    struct db db = {.pool = uses->pool, .arena = arena};

    return db_query(&db, sql, SQL_ARGS(ids), NULL);
}

static bool add_to_batch(struct uses *uses, const char *id)
{
    bool has_room;

    pthread_mutex_lock(&uses->lock);
    has_room = uses->count < MAX_WAITING && strlen(id) == ID_BYTES;
    if (has_room) {
        memcpy(uses->ids[uses->count], id, ID_BYTES);
        uses->ids[uses->count++][ID_BYTES] = ',';
    }
    pthread_mutex_unlock(&uses->lock);
    return has_room;
}

void uses_note(struct uses *uses, struct arena *arena, const char *connection_id, bool is_first)
{
    const struct error *error = NULL;

    if (is_first || !add_to_batch(uses, connection_id))
        error = store(uses, arena, connection_id);
    if (error)
        log_failure(LOG_WARN, "could not note a connection's use", error);
}

const struct error *uses_store(void *context, struct arena *arena)
{
    struct uses *uses = context;
    const char *ids = NULL;

    pthread_mutex_lock(&uses->lock);
    if (uses->count)
        ids = str_copy(arena,
                       (struct str){(const char *)uses->ids, uses->count * sizeof(*uses->ids) - 1});
    uses->count = 0;
    pthread_mutex_unlock(&uses->lock);
    return ids ? store(uses, arena, ids) : NULL;
}
