#include "services/report-api/csv.h"

#include <string.h>
#include <strings.h>

#include "common/base/buf.h"
#include "common/base/moment.h"

/* Excel reads a file as UTF-8 only if it starts with this. */
#define BYTE_ORDER_MARK "\uFEFF"

/* After `section`. Each row takes these from its item, or else from the item's parent. */
static const char *const columns[] = {"topic",    "brand",   "engine",        "week",      "domain",
                                      "mentions", "samples", "share_percent", "citations", NULL};

/* The full-width forms are signs too in East Asian locales. */
static bool starts_formula(const char *text)
{
    text += strspn(text, " \t\r\n\"");
    for (const char *const *sign = LIST("=", "+", "-", "@", "＝", "＋", "－", "＠"); *sign; sign++)
        if (text_starts_with(text, *sign))
            return true;
    return false;
}

/* What can be part of a number, a date or a time, besides digits. A name comes before its start. */
static const char *const value_parts[] = {
    "january", "february", "march",    "april", "may", "june",   "july", "august", "september",
    "october", "november", "december", "jan",   "feb", "mar",    "apr",  "jun",    "jul",
    "aug",     "sept",     "sep",      "oct",   "nov", "dec",    "am",   "pm",     "e",
    " ",       ".",        ",",        ":",     "/",   "+",      "-",    "%",      "(",
    ")",       "$",        "€",        "£",     "¥",   "\u00A0", NULL};

/* This and the next give the bytes that they find at the start of the text, or 0. */
static size_t digit_bytes(const char *text)
{
    bool is_full_width =
        strncmp(text, "０", strlen("０")) >= 0 && strncmp(text, "９", strlen("９")) <= 0;

    return is_full_width ? strlen("０") : strspn(text, "0123456789");
}

static size_t part_bytes(const char *text)
{
    for (const char *const *part = value_parts; *part; part++)
        if (strncasecmp(text, *part, strlen(*part)) == 0)
            return strlen(*part);
    return 0;
}

/* What a spreadsheet would turn into a number, a date, a truth value or an error, such as 007, 1-2
 * or MARCH1. */
static bool looks_like_a_value(const char *text)
{
    const char *rest = text;
    bool has_digit = false;
    int64_t us;

    for (const char *const *word = LIST("true", "false", "#N/A", "#DIV/0!", "#NAME?", "#NULL!",
                                        "#NUM!", "#REF!", "#VALUE!");
         *word; word++)
        if (text_equal_nocase(text, *word))
            return true;
    while (digit_bytes(rest) || part_bytes(rest)) {
        has_digit = has_digit || digit_bytes(rest);
        rest += digit_bytes(rest) + part_bytes(rest);
    }
    return (has_digit && !*rest) || !moment_parse(text, DATE_ORDER_UNKNOWN, &us);
}

/* An apostrophe keeps a cell text. A spreadsheet that splits on semicolons or tabs sees other cells
 * than we do, and not our quotes, so a formula is defused wherever it might see one begin. */
static void add_text(struct buf *out, const char *text)
{
    buf_add(out, starts_formula(text) || looks_like_a_value(text) ? "\"'" : "\"");
    for (; *text; text++) {
        buf_add_char(out, *text);
        if (*text == '"')
            buf_add_char(out, '"');
        else if (strchr(";\t\r\n", *text) && starts_formula(text + 1))
            buf_add_char(out, '\'');
    }
    buf_add_char(out, '"');
}

static void add_cell(struct buf *out, const char *column, const cJSON *value)
{
    buf_add_char(out, ',');
    if (json_number_text(value))
        buf_add(out, json_number_text(value));
    else if (json_text(value) && text_equal(column, "week"))
        buf_add(out, json_text(value));
    else if (json_text(value))
        add_text(out, json_text(value));
}

static void add_rows(struct buf *out, const char *section, const cJSON *items, const cJSON *parent)
{
    const cJSON *item;

    cJSON_ArrayForEach(item, items) {
        buf_add(out, section);
        for (const char *const *column = columns; *column; column++)
            add_cell(out, *column, json_get(json_get(item, *column) ? item : parent, *column));
        buf_add(out, "\r\n");
    }
}

static const cJSON *about(struct arena *arena, const cJSON *report, const cJSON *brand_holder)
{
    return JSON(arena, J_VALUE("topic", json_get(report, "topic")),
                J_VALUE("brand", json_get(brand_holder, "brand")));
}

const char *csv_of_report(struct arena *arena, const cJSON *report)
{
    const cJSON *competitors = json_get(report, "competitors");
    struct buf out = buf_new(arena);
    const cJSON *competitor;

    buf_format(&out, BYTE_ORDER_MARK "section,%s\r\n", list_join(arena, columns, ","));
    add_rows(&out, "observations", json_get(report, "observations"), about(arena, report, report));
    cJSON_ArrayForEach(competitor, competitors)
        add_rows(&out, "competitors", json_get(competitor, "observations"),
                 about(arena, report, competitor));
    add_rows(&out, "share_of_voice", json_get(report, "share_of_voice"),
             about(arena, report, NULL));
    add_rows(&out, "weekly_trend", json_get(report, "weekly_trend"), about(arena, report, report));
    add_rows(&out, "top_domains", json_get(report, "top_domains"), about(arena, report, NULL));
    return buf_text(&out);
}
