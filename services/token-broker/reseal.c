#include "services/token-broker/reseal.h"

const struct error *reseal_batch(const struct broker *broker, struct arena *arena,
                                 const struct sealed_table *table, int64_t *found)
{
    const char *const *old_keys = keyring_old_ids(broker->vault_keys);
    struct db db = {.pool = broker->pool, .arena = arena};
    const PGresult *rows;

    if (!*old_keys)
        return NULL;
    TRY(db_query(&db, table->batch_sql, SQL_ARGS(list_join(arena, old_keys, ",")), &rows));
    for (size_t row = 0; row < rows_count(rows); row++)
        TRY(table->reseal_row(broker, &db, rows, row));
    *found += (int64_t)rows_count(rows);
    return NULL;
}
