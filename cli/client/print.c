#include "cli/client/print.h"

#include <stdio.h>

#include "cli/table.h"
#include "common/base/buf.h"
#include "common/base/utf8.h"

#define SUMMARY_CHARS 80

/* With MCP's defaults for a hint that is missing. */
static const char *risk_of(const cJSON *tool)
{
    const cJSON *hints = json_get(tool, "annotations");

    if (json_get_bool_or(hints, "readOnlyHint", false))
        return "read";
    return json_get_bool_or(hints, "destructiveHint", true) ? "destructive" : "write";
}

static const char *arguments_of(struct arena *arena, const cJSON *tool)
{
    const cJSON *schema = json_get(tool, "inputSchema");
    const cJSON *properties = json_get(schema, "properties");
    struct buf out = buf_new(arena);
    const cJSON *property;

    cJSON_ArrayForEach(property, properties)
        buf_format(&out, "%s%s%s", out.len ? " " : "", str_of(property->string).data,
                   json_has_text(json_get(schema, "required"), property->string) ? "" : "?");
    return buf_text(&out);
}

static const char *title_of(struct arena *arena, const cJSON *tool)
{
    struct str description = str_trim(str_of(json_get_text(tool, "description")));
    const char *title = json_get_text_or(json_get(tool, "annotations"), "title",
                                         str_copy(arena, str_cut(&description, '\n')));

    return utf8_label(arena, json_get_text_or(tool, "title", title), SUMMARY_CHARS);
}

void client_print_tools(struct arena *arena, const cJSON *tools)
{
    cJSON *rows = json_new_array(arena);
    const cJSON *tool;

    cJSON_ArrayForEach(tool, tools)
        json_add(arena, rows,
                 J_VALUE(NULL,
                         JSON(arena, J_TEXT("name", json_get_text_or(tool, "name", "")),
                              J_TEXT("risk", risk_of(tool)), J_TEXT("title", title_of(arena, tool)),
                              J_TEXT("arguments", arguments_of(arena, tool)))));
    (void)fputs(table_of(arena, rows), stdout);
    if (!json_count(tools))
        (void)fputs("no tools\n", stderr);
}

static const char *block_text(struct arena *arena, const cJSON *block)
{
    const cJSON *resource = json_get(block, "resource");
    const cJSON *about = resource ? resource : block;

    if (json_kind(json_get(about, "text")) == JSON_STRING) {
        struct str bytes = json_bytes(arena, json_get(about, "text"));
        struct buf text = buf_new(arena);

        buf_add_str(&text, str_cut(&bytes, '\0'));
        while (bytes.len)
            buf_format(&text, "\\u0000%s", str_copy(arena, str_cut(&bytes, '\0')));
        return buf_text(&text);
    }
    return text_format(arena, "[%s %s]", json_get_text_or(block, "type", "content"),
                       json_get_text_or(about, "uri", json_get_text_or(about, "mimeType", "")));
}

const char *client_result_text(struct arena *arena, const cJSON *result)
{
    const cJSON *structure = json_get(result, "structuredContent");
    const cJSON *content = json_get(result, "content");
    struct buf out = buf_new(arena);
    const cJSON *block;

    cJSON_ArrayForEach(block, content)
        buf_format(&out, "%s%s", out.len ? "\n" : "", block_text(arena, block));
    return !out.len && structure ? json_print(arena, structure) : buf_text(&out);
}
