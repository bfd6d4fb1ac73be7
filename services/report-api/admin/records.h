/* What the admin routes have in common. Their principal is a directory_db, and their statements
 * give each record as JSON, in a column named `record`. */
#pragma once

#include "common/http/request.h"
#include "services/report-api/scope.h"

static inline struct db *directory_of(const struct request *req)
{
    return &((struct directory_db *)req->principal)->db;
}

/* The id of a plan or a workspace, from the path. */
const struct error *record_id(struct request *req, const char *name, const char **out) MUST_CHECK;

/* A page, as {<name>: [...], next_cursor}. `sql` gives up to $2 rows whose column `id` is after $1,
 * in its order. `parent`, unless NULL, is $3. */
const struct error *records_reply(struct request *req, const char *name, const char *sql,
                                  const char *parent) MUST_CHECK;

const struct error *record_reply(struct request *req, const char *sql, struct sql_args args,
                                 const struct error *if_none) MUST_CHECK;

/* Runs `change` in a transaction. Changes to the directory go one at a time, on all replicas. */
const struct error *records_change(struct request *req,
                                   const struct error *(*change)(struct request *req,
                                                                 const cJSON *body),
                                   const cJSON *body) MUST_CHECK;
