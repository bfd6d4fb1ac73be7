/* Replies that the database builds. Statements give each record as JSON, in a column `record`. */
#pragma once

#include "services/gateway/admin/action.h"

/* One page of `record` from the tables and conditions in `from`, oldest first by the table that is
 * called `alias` there. It takes $1 to $3, so filters start at $4. */
#define SQL_PAGE(record, alias, from)                                                          \
    "SELECT " record " AS record, (extract(epoch FROM " alias ".created_at) * 1e6)::bigint"    \
    " || '_' || " alias ".id AS cursor FROM " from " AND (" alias ".created_at, " alias ".id)" \
    " > (to_timestamp(0) + $1::bigint * interval '1 microsecond', $2::uuid)"                   \
    " ORDER BY " alias ".created_at, " alias ".id LIMIT $3"

#define PAGE_FIELDS "cursor", "limit"

/* {<name>: [...], next_cursor} */
const struct error *records_reply(struct action *action, const char *name, const char *sql,
                                  struct sql_args filters) MUST_CHECK;

const struct error *record_reply(struct action *action, const PGresult *rows) MUST_CHECK;
