#include "services/report-api/listing.h"

#include "common/base/moment.h"
#include "common/crypto/base64.h"
#include "services/report-api/query.h"
#include "services/report-api/replies.h"
#include "services/report-api/workspaces.h"

#define DEFAULT_LIMIT 20
#define MAX_LIMIT 100
#define US(time) "(extract(epoch FROM " time ") * 1000000)::bigint"

/* A cursor names the last report of a page, so reports that start meanwhile shift nothing. */
struct page {
    const char *workspace_id; /* this and the next may be NULL */
    const char *status;
    int64_t limit;
    const char *before_time;
    const char *before_id;
};

static const struct error *read_cursor(struct arena *arena, const char *cursor, struct page *page)
{
    struct str rest = str_of("");
    int64_t us;

    if (!cursor)
        return NULL;
    if (base64_decode(arena, str_of(cursor), &rest)) {
        page->before_time = str_copy(arena, str_cut(&rest, ' '));
        page->before_id = str_copy(arena, rest);
        if (db_is_uuid(page->before_id) &&
            !moment_parse(page->before_time, DATE_ORDER_UNKNOWN, &us)) {
            page->before_time = moment_print(arena, us);
            return NULL;
        }
    }
    return error_say(
        arena, &error_invalid,
        "cursor must be the next_cursor of an earlier page. Leave it out to start again.");
}

static const char *cursor_at(struct arena *arena, const PGresult *rows, size_t row)
{
    return base64url_encode(arena,
                            str_of(text_format(arena, "%s %s", row_text(rows, row, "created_us"),
                                               row_text(rows, row, "id"))));
}

static const struct error *read_page(struct request *req, struct page *out)
{
    const char *const *statuses = LIST("queued", "running", "completed", "failed", "cancelled");
    struct form query;

    TRY(query_read(req, LIST("workspace_id", "status", "limit", "cursor"), &query));
    *out = (struct page){
        .workspace_id = form_get(&query, "workspace_id"),
        .status = form_get(&query, "status"),
        .limit = DEFAULT_LIMIT,
        .before_time = "infinity",
        .before_id = "00000000-0000-0000-0000-000000000000",
    };
    if (out->status && !list_contains(statuses, out->status))
        return error_say(req->arena, &error_invalid, "status must be one of %s.",
                         list_join(req->arena, statuses, ", "));
    TRY(query_int(req->arena, &query, "limit", 1, MAX_LIMIT, &out->limit));
    return read_cursor(req->arena, form_get(&query, "cursor"), out);
}

/* Gives one row more than the limit, if there is one. */
static const struct error *find_page(struct user_db *user, const struct page *page,
                                     const PGresult **rows)
{
    /* clang-format off */
    static const char sql[] =
        "SELECT job.*, " US("created_at") " AS created_us, " US("expires_at") " AS expires_us,"
        "  status = 'completed' AND report_type <> ALL (report_types) AS is_withheld"
        " FROM reports.scoped_workspaces workspace, LATERAL ("
        "  SELECT id, workspace_id, topic, report_type, date_from, date_to, status, created_by,"
        "   created_at, expires_at"
        "  FROM reports.jobs WHERE workspace_id = workspace.id AND created_at > 'epoch'"
        "   AND (created_at, id) < ($3, $4) AND status = coalesce($2, status)"
        "   AND (expires_at IS NULL OR expires_at > now())"
        "  ORDER BY created_at DESC, id DESC LIMIT $5) job"
        " WHERE workspace.id = coalesce($1, workspace.id)"
        " ORDER BY created_at DESC, job.id DESC LIMIT $5";
    /* clang-format on */
    struct workspace workspace;

    if (page->workspace_id)
        TRY(workspace_enter(user, page->workspace_id, &workspace));
    return db_query(&user->db, sql,
                    SQL_ARGS(page->workspace_id, page->status, page->before_time, page->before_id,
                             text_from_int(user->db.arena, page->limit + 1)),
                    rows);
}

/* To the second, which is enough for a reader. NULL for SQL's null. */
static const char *time_at(struct arena *arena, const PGresult *rows, size_t row,
                           const char *column)
{
    int64_t us = row_int(rows, row, column);

    return us ? moment_print(arena, us - us % 1000000) : NULL;
}

static const cJSON *entry_at(struct arena *arena, const PGresult *rows, size_t row)
{
    cJSON *entry = JSON(arena, J_TEXT("report_id", row_text(rows, row, "id")));

    for (const char *const *column = LIST("status", "workspace_id", "topic", "report_type",
                                          "date_from", "date_to", "created_by");
         *column; column++)
        json_add(arena, entry, J_TEXT(*column, row_text(rows, row, *column)));
    json_add(arena, entry, J_TEXT("created_at", time_at(arena, rows, row, "created_us")));
    json_add(arena, entry, J_TEXT("expires_at", time_at(arena, rows, row, "expires_us")));
    if (row_bool(rows, row, "is_withheld"))
        json_add(arena, entry, J_BOOL("withheld", true));
    return entry;
}

const struct error *listing_show(struct request *req)
{
    struct arena *arena = req->arena;
    cJSON *reports = json_new_array(arena);
    const char *next_cursor = NULL;
    const PGresult *rows;
    struct page page;

    TRY(read_page(req, &page));
    TRY(find_page(req->principal, &page, &rows));
    for (size_t row = 0; row < rows_count(rows); row++) {
        if (row == (size_t)page.limit)
            next_cursor = cursor_at(arena, rows, row - 1);
        else
            json_add(arena, reports, J_VALUE(NULL, entry_at(arena, rows, row)));
    }
    return reply_json(req, 200,
                      JSON(arena, J_VALUE("reports", reports), J_TEXT("next_cursor", next_cursor)));
}
