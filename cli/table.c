#include "cli/table.h"

#include <ctype.h>

#include "common/base/buf.h"
#include "common/base/utf8.h"

#define MAX_CELL_CHARS 300
#define GAP 2

static const char *cell_of(struct arena *arena, const cJSON *value)
{
    const char *text = json_text(value);

    if (json_kind(value) == JSON_ARRAY)
        text = list_join(arena, json_text_list(arena, value), ", ");
    else if (json_kind(value) == JSON_BOOLEAN)
        text = cJSON_IsTrue(value) ? "yes" : "no";
    else if (!text && json_kind(value) > JSON_NULL)
        text = json_print(arena, value);
    text = utf8_label(arena, text, MAX_CELL_CHARS);
    return *text ? text : "-";
}

static const char *heading_of(struct arena *arena, const char *key)
{
    struct buf out = buf_new(arena);

    for (; *key; key++)
        buf_add_char(&out, (char)toupper((unsigned char)*key));
    return utf8_label(arena, buf_text(&out), MAX_CELL_CHARS);
}

/* A NULL record gives the headings. With no `out`, it only widens the columns. */
static void add_row(struct arena *arena, const cJSON *columns, const cJSON *record, size_t *widths,
                    struct buf *out)
{
    const cJSON *column;

    cJSON_ArrayForEach(column, columns) {
        const char *text = record ? cell_of(arena, json_get(record, column->string))
                                  : heading_of(arena, column->string);
        size_t width = utf8_length(str_of(text));

        if (!out)
            *widths = width > *widths ? width : *widths;
        else if (column->next)
            buf_format(out, "%s%*s", text, (int)(*widths - width + GAP), "");
        else
            buf_format(out, "%s\n", text);
        widths++;
    }
}

static void add_rows(struct arena *arena, const cJSON *records, size_t *widths, struct buf *out)
{
    const cJSON *record;

    add_row(arena, records->child, NULL, widths, out);
    cJSON_ArrayForEach(record, records)
        add_row(arena, records->child, record, widths, out);
}

const char *table_of(struct arena *arena, const cJSON *records)
{
    struct buf out = buf_new(arena);
    size_t *widths;

    if (!json_count(records) || json_kind(records->child) != JSON_OBJECT)
        return "";
    widths = ARENA_ARRAY(arena, size_t, json_count(records->child) + 1);
    if (widths) {
        add_rows(arena, records, widths, NULL);
        add_rows(arena, records, widths, &out);
    }
    return buf_text(&out);
}
