#include "cli/explain/explain.h"
#include "cli/table.h"
#include "cli/terminal.h"
#include "common/base/buf.h"

static const char *by_rule(struct arena *arena, const char *outcome, const cJSON *ruling)
{
    const char *rule = json_get_text(ruling, "rule");

    return rule ? text_format(arena, "%s by the rule %s", outcome, rule)
                : text_format(arena, "%s, as no rule matches", outcome);
}

static const char *listing_of(struct arena *arena, const cJSON *tool)
{
    const char *hider = json_get_text(tool, "hidden_by");

    if (text_equal(hider, "read_only"))
        return "hidden, as the connection may only read";
    if (text_equal(hider, "hook"))
        return "hidden by an access hook";
    return by_rule(arena, hider ? "hidden" : "shown", json_get(tool, "list"));
}

/* NULL for a hidden tool. */
static const char *calling_of(struct arena *arena, const cJSON *tool)
{
    if (!json_get(tool, "call"))
        return NULL;
    return by_rule(arena, json_get_bool_or(tool, "allowed", false) ? "allowed" : "denied",
                   json_get(tool, "call"));
}

const char *explain_print_list(struct arena *arena, const cJSON *tools)
{
    cJSON *rows = json_new_array(arena);
    const cJSON *tool;

    cJSON_ArrayForEach(tool, tools)
        json_add(arena, rows,
                 J_VALUE(NULL, JSON(arena, J_VALUE("tool", json_get(tool, "tool")),
                                    J_TEXT("list", listing_of(arena, tool)),
                                    J_TEXT("call without arguments",
                                           str_of(calling_of(arena, tool)).data))));
    return table_of(arena, rows);
}

static void add_tried(struct buf *out, const cJSON *ruling)
{
    const cJSON *tried = json_get(ruling, "tried");
    const cJSON *rule;

    cJSON_ArrayForEach(rule, tried)
        buf_format(out, "  %s %s (%s, line %lld): %s\n",
                   json_get_bool_or(rule, "matched", false) ? "matched" : "skipped",
                   json_get_text_or(rule, "rule", ""), json_get_text_or(rule, "effect", ""),
                   (long long)json_get_int_or(rule, "line", 0),
                   json_get_text_or(rule, "reason", ""));
    if (json_get_text(ruling, "message"))
        buf_format(out, "  The model is told: %s\n", json_get_text(ruling, "message"));
}

const char *explain_print_tool(struct arena *arena, const cJSON *tool)
{
    const char *calling = calling_of(arena, tool);
    struct buf out = buf_new(arena);

    buf_format(&out, "%s is %s.\n", json_get_text_or(tool, "tool", ""), listing_of(arena, tool));
    add_tried(&out, json_get(tool, "list"));
    if (calling)
        buf_format(&out, "The call is %s.\n", calling);
    add_tried(&out, json_get(tool, "call"));
    return terminal_text(arena, buf_text(&out));
}
