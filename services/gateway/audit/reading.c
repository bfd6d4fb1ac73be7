#include "services/gateway/audit/reading.h"

#include "common/base/moment.h"
#include "services/gateway/audit/recorder.h"

/* Of arguments and details, so that no agent can make a page too large for its readers. */
#define PAGE_JSON_BYTES (128 * KIB)
#define LOWEST_ID "00000000-0000-0000-0000-000000000000"

/* A filter is $1 to $13, and its limit $14. Naming a lone user apart lets the index give the order,
 * and ruling out tool calls lets a small index serve the other actions. */
#define SELECT_EVENTS                                                                       \
    "SELECT *, (extract(epoch FROM time) * 1000000)::bigint AS time_us"                     \
    " FROM gateway.audit_events"                                                            \
    " WHERE ($1::uuid[] IS NULL OR CASE cardinality($1) WHEN 1 THEN user_id = $1[1]"        \
    "  ELSE user_id = ANY ($1) END)"                                                        \
    " AND ($2::text IS NULL OR tenant = $2 AND issuer = $3 AND tenant_kind = $4)"           \
    " AND ($5::text IS NULL OR endpoint = $5) AND ($6::text IS NULL OR client_id = $6)"     \
    " AND ($7::uuid IS NULL OR connection_id = $7) AND ($8::text IS NULL OR tool = $8)"     \
    " AND ($9::text IS NULL OR starts_with(action || '.', $9 || '.')"                       \
    "  AND ($9 IN ('tool', 'tool.call') OR action <> 'tool.call'))"                         \
    " AND ($10::text IS NULL OR outcome = $10) AND ($11::text IS NULL OR request_id = $11)" \
    " AND ($12::uuid IS NULL OR id >= $12) AND ($13::uuid IS NULL OR id < $13)"

#define FILTER_ARGS(arena, filter, owner)                                               \
    (filter)->user_ids, (filter)->tenant,                                               \
        (owner) ? audit_name(arena, (owner)->source->client.issuer.url) : NULL,         \
        (owner) ? audit_name(arena, (owner)->tenant_kind) : NULL, (filter)->endpoint,   \
        (filter)->client_id, (filter)->connection_id, (filter)->tool, (filter)->action, \
        (filter)->outcome, (filter)->request_id, (filter)->first_id, (filter)->end_id,  \
        text_from_int(arena, (filter)->limit + 1)

static const struct error error_bad_cursor =
    ERROR_KIND(400, "invalid_request",
               "cursor must be the next_cursor of an earlier page. Leave it out to start again.");

static const cJSON *json_column(struct arena *arena, const PGresult *rows, size_t row,
                                const char *column)
{
    const char *text = row_text(rows, row, column);
    cJSON *value;

    if (!text || json_parse_within(arena, str_of(text), JSON_DEFAULT_LIMITS, &value))
        return NULL;
    return value;
}

static const cJSON *event_at(struct arena *arena, const PGresult *rows, size_t row)
{
    cJSON *event = JSON(arena, J_TEXT("id", row_text(rows, row, "id")),
                        J_TEXT("time", moment_print(arena, row_int(rows, row, "time_us"))));
    const cJSON *detail = json_column(arena, rows, row, "detail");

    for (const char *const *column =
             LIST("action", "outcome", "actor", "user_id", "tenant", "issuer", "tenant_kind",
                  "endpoint", "client_id", "connection_id", "backend", "tool", "request_id",
                  "trace_id", "arguments_digest");
         *column; column++)
        json_add(arena, event, J_TEXT(*column, row_text(rows, row, *column)));
    if (row_text(rows, row, "duration_us"))
        json_add(arena, event, J_INT("duration_us", row_int(rows, row, "duration_us")));
    json_add(arena, event, J_VALUE("arguments", json_column(arena, rows, row, "arguments")));
    json_add(arena, event, J_VALUE("detail", detail ? detail : json_new_object(arena)));
    return event;
}

/* Queries give one row more than the limit, if there is one. */
static struct audit_page page_of(struct arena *arena, const PGresult *rows, size_t limit)
{
    struct audit_page page = {json_new_array(arena), NULL};
    size_t bytes = 0;
    size_t row = 0;

    for (; row < rows_count(rows) && row < limit && bytes < PAGE_JSON_BYTES; row++) {
        json_add(arena, page.events, J_VALUE(NULL, event_at(arena, rows, row)));
        bytes += str_of(row_text(rows, row, "arguments")).len +
                 str_of(row_text(rows, row, "detail")).len;
    }
    if (row < rows_count(rows))
        page.next_cursor = row_text(rows, row - 1, "id");
    return page;
}

const struct error *audit_list(struct request *req, const struct audit_filter *filter,
                               bool oldest_first, const char *cursor, struct audit_page *out)
{
    static const char forwards[] =
        SELECT_EVENTS " AND ($15::uuid IS NULL OR id > $15) ORDER BY id LIMIT $14";
    static const char backwards[] =
        SELECT_EVENTS " AND ($15::uuid IS NULL OR id < $15) ORDER BY id DESC LIMIT $14";
    struct db db = audit_reading_database(req);
    const PGresult *rows;

    if (cursor && !db_is_uuid(cursor))
        return &error_bad_cursor;
    if (!cursor)
        recorder_catch_up(gateway_of(req)->audit, req->arena);
    TRY(db_query(&db, oldest_first ? forwards : backwards,
                 SQL_ARGS(FILTER_ARGS(req->arena, filter, filter->tenant_owner), cursor), &rows));
    *out = page_of(req->arena, rows, (size_t)filter->limit);
    return NULL;
}

#define NEWEST_WHERE(condition)                                             \
    "(SELECT * FROM gateway.audit_events WHERE user_id = $1 AND " condition \
    " ORDER BY id DESC LIMIT $2)"

static const cJSON *summary_at(struct arena *arena, const PGresult *rows, size_t row)
{
    cJSON *event = JSON(arena, J_TEXT("time", moment_print(arena, row_int(rows, row, "time_us"))),
                        J_VALUE("detail", json_column(arena, rows, row, "detail")));

    for (const char *const *column =
             LIST("action", "outcome", "actor", "tenant", "connection_id", "tool", "arguments");
         *column; column++)
        json_add(arena, event, J_TEXT(*column, row_text(rows, row, *column)));
    return event;
}

const struct error *audit_recent(struct request *req, const char *user_id, int limit,
                                 const cJSON **out)
{
    /* That a client got a token tells a person nothing. */
    /* clang-format off */
    static const char sql[] =
        "SELECT (extract(epoch FROM time) * 1000000)::bigint AS time_us, action, outcome, actor,"
        " tenant, connection_id, tool, detail, left(nullif(arguments, '{}'), 500) AS arguments FROM ("
        NEWEST_WHERE("highlight = 'write'") " UNION ALL "
        NEWEST_WHERE("highlight = 'decision'") " UNION ALL "
        NEWEST_WHERE("highlight IS NULL AND NOT (starts_with(action, 'token.') AND outcome = 'OK')")
        ") recent ORDER BY id DESC";
    /* clang-format on */
    struct db db = audit_reading_database(req);
    cJSON *events = json_new_array(req->arena);
    const PGresult *rows;

    recorder_catch_up(gateway_of(req)->audit, req->arena);
    TRY(db_query(&db, sql, SQL_ARGS(user_id, text_from_int(req->arena, limit)), &rows));
    for (size_t row = 0; row < rows_count(rows); row++)
        json_add(req->arena, events, J_VALUE(NULL, summary_at(req->arena, rows, row)));
    *out = events;
    return NULL;
}

/* A follower reads the rows whose transactions committed between two snapshots, whatever order
 * they began in. Its cursor is the first snapshot, and while there are more such rows than fit a
 * page, also the second and the last id that it has. */
struct window {
    const char *from;
    const char *to;
    const char *after_id;
};

/* xmin:xmax:running,running, each in order. Postgres would call any other an error. */
static bool is_snapshot(const char *text)
{
    struct str rest = str_of(text);
    int64_t previous;
    int64_t xmax;
    int64_t xid;

    if (!str_to_int(str_cut(&rest, ':'), INT64_MAX, &previous) || !previous ||
        !str_to_int(str_cut(&rest, ':'), INT64_MAX, &xmax) || xmax < previous ||
        !text_matches(text, "*:*:*"))
        return false;
    for (; rest.len; previous = xid)
        if (!str_to_int(str_cut(&rest, ','), INT64_MAX, &xid) || xid < previous || xid >= xmax)
            return false;
    return true;
}

static const struct error *read_window(struct db *db, const char *cursor, struct window *out)
{
    struct str rest = str_of(cursor);
    const PGresult *rows;

    out->from = str_copy(db->arena, str_cut(&rest, '_'));
    if (cursor && !is_snapshot(out->from))
        return &error_bad_cursor;
    if (rest.len) {
        out->to = str_copy(db->arena, str_cut(&rest, '_'));
        out->after_id = str_copy(db->arena, rest);
        return is_snapshot(out->to) && db_is_uuid(out->after_id) ? NULL : &error_bad_cursor;
    }
    TRY(db_query(db, "SELECT pg_current_snapshot() AS snapshot", SQL_NO_ARGS, &rows));
    out->to = row_text(rows, 0, "snapshot");
    out->from = cursor ? out->from : out->to;
    out->after_id = LOWEST_ID;
    return NULL;
}

const struct error *audit_follow(struct request *req, const struct audit_filter *filter,
                                 const char *cursor, struct audit_page *out)
{
    /* OFFSET 0 keeps Postgres from walking the whole table in the order of ids. */
    static const char sql[] =
        "SELECT * FROM (" SELECT_EVENTS
        " AND xid >= pg_snapshot_xmin($15) AND xid < pg_snapshot_xmax($16)"
        " AND NOT pg_visible_in_snapshot(xid, $15) AND pg_visible_in_snapshot(xid, $16)"
        " OFFSET 0) fresh WHERE id > $17 ORDER BY id LIMIT $14";
    struct db db = audit_reading_database(req);
    struct window window;
    const PGresult *rows;

    recorder_catch_up(gateway_of(req)->audit, req->arena);
    TRY(read_window(&db, cursor, &window));
    TRY(db_query(&db, sql,
                 SQL_ARGS(FILTER_ARGS(req->arena, filter, filter->tenant_owner), window.from,
                          window.to, window.after_id),
                 &rows));
    *out = page_of(req->arena, rows, (size_t)filter->limit);
    out->next_cursor = out->next_cursor ? text_format(req->arena, "%s_%s_%s", window.from,
                                                      window.to, out->next_cursor)
                                        : window.to;
    return NULL;
}
