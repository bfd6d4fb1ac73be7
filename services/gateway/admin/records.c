#include "services/gateway/admin/records.h"

#define DEFAULT_LIMIT 100
#define MAX_LIMIT 1000
#define PAGE_ARGS 3
#define FIRST_CURSOR "0_00000000-0000-0000-0000-000000000000"
#define MAX_CURSOR_US ((int64_t)1 << 53)

static const struct error *read_cursor(struct action *action, const char **time, const char **id)
{
    const char *cursor = form_get(&action->query, "cursor");
    struct str rest = str_of(cursor ? cursor : FIRST_CURSOR);
    int64_t us;

    if (str_to_int(str_cut(&rest, '_'), MAX_CURSOR_US, &us)) {
        *time = text_from_int(action->arena, us);
        *id = str_copy(action->arena, rest);
        if (db_is_uuid(*id))
            return NULL;
    }
    return error_say(action->arena, &error_invalid, "The cursor must be a page's next_cursor.");
}

static const struct error *read_limit(struct action *action, int64_t *out)
{
    const char *text = form_get(&action->query, "limit");

    *out = DEFAULT_LIMIT;
    if (text && (!str_to_int(str_of(text), MAX_LIMIT, out) || *out < 1))
        return error_say(action->arena, &error_invalid,
                         "The limit must be a whole number from 1 to %d.", MAX_LIMIT);
    return NULL;
}

const struct error *records_reply(struct action *action, const char *name, const char *sql,
                                  struct sql_args filters)
{
    struct arena *arena = action->arena;
    const char **values = ARENA_ARRAY(arena, const char *, PAGE_ARGS + (size_t)filters.count);
    cJSON *records = json_new_array(arena);
    const char *next_cursor = NULL;
    const PGresult *rows;
    int64_t limit;

    if (!values)
        return &error_no_memory;
    TRY(read_cursor(action, &values[0], &values[1]));
    TRY(read_limit(action, &limit));
    values[2] = text_from_int(arena, limit + 1);
    for (int i = 0; i < filters.count; i++)
        values[PAGE_ARGS + i] = filters.values[i];
    TRY(db_query(&action->db, sql, (struct sql_args){values, PAGE_ARGS + filters.count}, &rows));
    for (size_t row = 0; row < rows_count(rows); row++) {
        if (row == (size_t)limit)
            next_cursor = row_text(rows, row - 1, "cursor");
        else
            json_add(arena, records, J_RAW(NULL, row_text(rows, row, "record")));
    }
    return respond_json(action->req, 200,
                        JSON(arena, J_VALUE(name, records), J_TEXT("next_cursor", next_cursor)));
}

const struct error *record_reply(struct action *action, const PGresult *rows)
{
    return respond(action->req, 200, "application/json", row_text(rows, 0, "record"));
}
