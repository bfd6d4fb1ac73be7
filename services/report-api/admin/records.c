#include "services/report-api/admin/records.h"

#include "services/report-api/query.h"
#include "services/report-api/replies.h"

#define DEFAULT_LIMIT 100
#define MAX_LIMIT 1000
#define MAX_ID_CHARS 64

const struct error *record_id(struct request *req, const char *name, const char **out)
{
    *out = request_param(req, name);
    if (!text_is_made_of(*out, "abcdefghijklmnopqrstuvwxyz0123456789_-", MAX_ID_CHARS) ||
        **out == '_' || **out == '-')
        return error_say(req->arena, &error_invalid,
                         "%s must be 1 to %d lower-case letters, digits, - and _, and start with a "
                         "letter or a digit.",
                         name, MAX_ID_CHARS);
    return NULL;
}

const struct error *records_reply(struct request *req, const char *name, const char *sql,
                                  const char *parent)
{
    struct arena *arena = req->arena;
    cJSON *records = json_new_array(arena);
    int64_t limit = DEFAULT_LIMIT;
    const char *next_cursor = NULL;
    const char *values[3];
    const PGresult *rows;
    struct form query;

    TRY(query_read(req, LIST("cursor", "limit"), &query));
    TRY(query_int(arena, &query, "limit", 1, MAX_LIMIT, &limit));
    values[0] = str_of(form_get(&query, "cursor")).data;
    values[1] = text_from_int(arena, limit + 1);
    values[2] = parent;
    TRY(db_query(directory_of(req), sql, (struct sql_args){values, parent ? 3 : 2}, &rows));
    for (size_t row = 0; row < rows_count(rows); row++) {
        if (row == (size_t)limit)
            next_cursor = row_text(rows, row - 1, "id");
        else
            json_add(arena, records, J_RAW(NULL, row_text(rows, row, "record")));
    }
    return reply_json(req, 200,
                      JSON(arena, J_VALUE(name, records), J_TEXT("next_cursor", next_cursor)));
}

const struct error *record_reply(struct request *req, const char *sql, struct sql_args args,
                                 const struct error *if_none)
{
    const PGresult *rows;

    TRY(db_query_row(directory_of(req), sql, args, if_none, &rows));
    return reply_text(req, "application/json", row_text(rows, 0, "record"));
}

const struct error *records_change(struct request *req,
                                   const struct error *(*change)(struct request *req,
                                                                 const cJSON *body),
                                   const cJSON *body)
{
    struct directory_db *directory = req->principal;
    const struct error *error;

    TRY(db_begin(&directory->db));
    error = directory_lock(directory);
    return db_finish(&directory->db, error ? error : change(req, body));
}
