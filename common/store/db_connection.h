/* One Postgres connection, driven without blocking so that a frozen server costs a timeout and not
 * a thread. Internal to common/store. */
#pragma once

#include "common/store/db.h"

struct db_connection;

struct db_statement {
    const char *sql;
    struct sql_args args;
    bool is_script;
    db_visitor *visit;
    void *context;
};

const struct error *db_connection_open(struct arena *arena, const struct db_settings *settings,
                                       struct db_connection **out) MUST_CHECK;
void db_connection_close(void *connection);

/* Whether it is idle and sound, and the server has not hung up since it was last used. */
bool db_connection_is_reusable(const struct db_connection *connection);
/* Whether it was lost, or gave no answer in time. */
bool db_connection_is_broken(const struct db_connection *connection);
bool db_connection_in_sound_transaction(const struct db_connection *connection);

/* Runs in the scope of `db`. The caller clears *result, which is NULL on failure. */
const struct error *db_connection_run(struct db_connection *connection, const struct db *db,
                                      const struct db_statement *statement,
                                      PGresult **result) MUST_CHECK;
