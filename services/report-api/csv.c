#include "services/report-api/csv.h"

#include "common/base/csv.h"

/* After `section`. Each row takes these from its item, or else from the item's parent. */
static const char *const columns[] = {"topic",    "brand",   "engine",        "week",      "domain",
                                      "mentions", "samples", "share_percent", "citations", NULL};

static void add_cell(struct buf *out, const char *column, const cJSON *value)
{
    buf_add_char(out, ',');
    if (json_number_text(value))
        buf_add(out, json_number_text(value));
    else if (json_text(value) && text_equal(column, "week"))
        buf_add(out, json_text(value));
    else if (json_text(value))
        csv_add_text(out, json_text(value));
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

    buf_format(&out, CSV_BYTE_ORDER_MARK "section,%s\r\n", list_join(arena, columns, ","));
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
