/* Moves what is sealed in a table from the vault keyring's old keys to its first. */
#pragma once

#include "services/token-broker/broker.h"

/* Ends a query for one batch of the rows whose `column` is under an old key. */
#define RESEAL_BATCH_WHERE(column)                         \
    " WHERE " column " IS NOT NULL AND split_part(" column \
    ", '.', 1) = ANY (string_to_array($1, ',')) LIMIT 200"

struct sealed_table {
    const char *batch_sql;
    /* It must drop a value that does not open: we hold its key, so it was altered, and it would
     * otherwise fill every batch for ever. */
    const struct error *(*reseal_row)(const struct broker *broker, struct db *db,
                                      const PGresult *rows, size_t row);
};

/* One batch. Adds its size to *found. */
const struct error *reseal_batch(const struct broker *broker, struct arena *arena,
                                 const struct sealed_table *table, int64_t *found) MUST_CHECK;
