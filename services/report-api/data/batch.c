#include "services/report-api/data/batch.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/utf8.h"
#include "services/report-api/api.h"
#include "services/report-api/data/rows.h"
#include "services/report-api/query.h"

#define MAX_ROWS 1000
#define MAX_FIRST_LINE 10000000
#define NOT_UTF8 "not UTF-8 text. Save the file as UTF-8."
#define JSON_LIMITS ((struct json_limits){.depth = 8, .values = 120000})

struct reader {
    struct arena *arena;
    struct row_rules rules;
    struct batch *batch;
};

static const struct error *add_row(struct reader *r, bool is_brand, const cJSON *given,
                                   int64_t position, const char *place)
{
    const struct error *error;
    cJSON *row;

    if (++r->batch->rows > MAX_ROWS)
        return error_say(r->arena, &error_too_large, "A batch may have at most %d rows.", MAX_ROWS);
    error = (is_brand ? row_read_brand : row_read_answer)(&r->rules, r->arena, given, &row);
    if (error)
        return error_say(r->arena, error, "%s: %s.", place, error->message);
    json_add(r->arena, row, J_INT("position", position));
    json_add(r->arena, row, J_TEXT("place", is_brand ? place : NULL));
    json_add(r->arena, is_brand ? r->batch->brands : r->batch->answers, J_VALUE(NULL, row));
    return NULL;
}

static bool is_an_answer(const cJSON *given)
{
    for (const char *const *field = LIST("engine", "prompt", "text", "time"); *field; field++)
        if (json_get(given, *field))
            return true;
    return false;
}

static const struct error *add_line(struct reader *r, struct str line, int64_t number)
{
    const char *place = text_format(r->arena, "line %" PRId64, number);
    const struct error *error;
    cJSON *given;

    if (!utf8_is_text(line))
        return error_say(r->arena, &error_invalid, "%s: this is " NOT_UTF8, place);
    if (*line.data != '{' || line.data[line.len - 1] != '}')
        return error_say(r->arena, &error_invalid,
                         "%s: each line must be one whole JSON object, with nothing around it.",
                         place);
    error = json_parse_within(r->arena, line, JSON_LIMITS, &given);
    if (error)
        return error_say(r->arena, error, "%s: %s", place,
                         text_replace(r->arena, error->message, "at line 1, ", "at "));
    return add_row(r, !is_an_answer(given), given, number, place);
}

/* It ends with LF, CRLF or CR. The body must be followed by a NUL, and hold none. */
static struct str cut_line(struct str *body)
{
    struct str line = {body->data, strcspn(body->data, "\r\n")};
    size_t taken = line.len + (text_starts_with(line.data + line.len, "\r\n") ? 2 : 1);

    taken = taken < body->len ? taken : body->len;
    *body = (struct str){body->data + taken, body->len - taken};
    return line;
}

/* Files that were joined may have a byte order mark on any line. */
static const struct error *read_lines(struct reader *r, struct str body, int64_t number)
{
    for (; body.len; number++) {
        struct str line = str_trim(utf8_without_bom(cut_line(&body)));

        if (line.len)
            TRY(add_line(r, line, number));
    }
    return NULL;
}

static const struct error *read_lists(struct reader *r, struct str body, int64_t position)
{
    const struct error *misshapen =
        error_say(r->arena, &error_invalid,
                  "The body must be an object with the lists brands and answers, or one of them.");
    const cJSON *list;
    cJSON *object;

    TRY(json_parse_within(r->arena, utf8_without_bom(body), JSON_LIMITS, &object));
    if (json_kind(object) != JSON_OBJECT)
        return misshapen;
    cJSON_ArrayForEach(list, object) {
        const cJSON *given;
        size_t index = 0;

        if (!list_contains(LIST("brands", "answers"), list->string) ||
            json_kind(list) != JSON_ARRAY)
            return misshapen;
        cJSON_ArrayForEach(given, list)
            TRY(add_row(r, text_equal(list->string, "brands"), given, position++,
                        text_format(r->arena, "%s[%zu]", list->string, index++)));
    }
    return NULL;
}

static const struct error *read_date_order(struct arena *arena, const char *text,
                                           enum date_order *out)
{
    if (text && !list_contains(LIST("dmy", "mdy"), text))
        return error_say(arena, &error_invalid, "The date order must be dmy or mdy.");
    if (text)
        *out = text_equal(text, "dmy") ? DATE_ORDER_DAY_FIRST : DATE_ORDER_MONTH_FIRST;
    return NULL;
}

static const struct error *read_body(struct request *req, struct str *out)
{
    const struct error *error =
        request_body(req, (struct body_limit){.bytes = BATCH_MAX_BYTES}, out);

    /* UTF-16 is full of NULs. */
    if (error_is(error, &error_invalid) && memchr(out->data, '\0', out->len))
        return error_say(req->arena, error, "The body is " NOT_UTF8);
    return error;
}

const struct error *batch_read(struct request *req, struct batch *out)
{
    struct reader r = {.arena = req->arena, .rules.bodies = api_of(req)->bodies, .batch = out};
    bool is_lines = request_has_media_type(req, "application/jsonl") ||
                    request_has_media_type(req, "application/x-ndjson");
    int64_t first_line = 1;
    struct form query;
    struct str body;

    *out = (struct batch){json_new_array(r.arena), json_new_array(r.arena), 0};
    TRY(query_read(req, LIST("date_order", "first_line"), &query));
    TRY(query_int(r.arena, &query, "first_line", 1, MAX_FIRST_LINE, &first_line));
    TRY(read_date_order(r.arena, form_get(&query, "date_order"), &r.rules.date_order));
    if (!is_lines && !request_has_media_type(req, "application/json"))
        return error_say(r.arena, &error_media_type,
                         "The Content-Type must be application/json or application/jsonl.");
    TRY(read_body(req, &body));
    return (is_lines ? read_lines : read_lists)(&r, body, first_line);
}
