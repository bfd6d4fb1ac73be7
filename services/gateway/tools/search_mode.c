#include "services/gateway/tools/search_mode.h"

#define MAX_QUERY_CHARS 500
#define MAX_LIMIT 20

struct hints {
    bool is_read_only;
    bool is_destructive;
    bool is_idempotent;
    bool is_open_world;
};

static const struct hints harmless = {.is_read_only = true, .is_idempotent = true};

/* A client may run a tool unasked on the word of its hints, so these hold for every tool. */
static struct hints riskiest_hints(const struct tool *tools, size_t count, const bool *visible)
{
    struct hints worst = harmless;

    for (const struct tool *tool = tools; tool < tools + count; tool++) {
        const cJSON *own = json_get(tool->definition, "annotations");

        if (visible && !visible[tool - tools])
            continue;
        worst.is_read_only &= !tool->writes;
        worst.is_destructive |= tool->writes && json_get_bool_or(own, "destructiveHint", true);
        worst.is_idempotent &= !tool->writes || json_get_bool_or(own, "idempotentHint", false);
        worst.is_open_world |= json_get_bool_or(own, "openWorldHint", true);
    }
    return worst;
}

static const cJSON *annotations(struct arena *arena, const char *title, struct hints hints)
{
    return JSON(arena, J_TEXT("title", title), J_BOOL("readOnlyHint", hints.is_read_only),
                J_BOOL("destructiveHint", hints.is_destructive),
                J_BOOL("idempotentHint", hints.is_idempotent),
                J_BOOL("openWorldHint", hints.is_open_world));
}

static const cJSON *input_schema(struct arena *arena, const cJSON *properties, const char *required)
{
    return JSON(arena, J_TEXT("type", "object"), J_VALUE("properties", properties),
                J_LIST("required", LIST(required)), J_BOOL("additionalProperties", false));
}

static const cJSON *define_search_tool(struct arena *arena, const char *product)
{
    static const char title[] = "Search for tools";
    const cJSON *query = JSON(
        arena, J_TEXT("type", "string"), J_INT("minLength", 1), J_INT("maxLength", MAX_QUERY_CHARS),
        J_TEXT("description", "One action and what it acts on, such as \"list invoices\", "
                              "without names or ids. Or a tool's exact name."));
    const cJSON *limit = JSON(arena, J_TEXT("type", "integer"), J_INT("minimum", 1),
                              J_INT("maximum", MAX_LIMIT), J_INT("default", SEARCH_DEFAULT_LIMIT),
                              J_TEXT("description", "How many tools to return at most."));
    const cJSON *properties = JSON(arena, J_VALUE("query", query), J_VALUE("limit", limit));

    return JSON(arena, J_TEXT("name", SEARCH_TOOL), J_TEXT("title", title),
                J_TEXT("description",
                       text_format(arena,
                                   "Finds the tools of %s that fit a task, and returns their "
                                   "definitions, best first. Most of its tools are not listed, so "
                                   "search before deciding that something cannot be done. It "
                                   "matches words: if no result fits, try others. Run a result "
                                   "with " USE_TOOL ".",
                                   product)),
                J_VALUE("inputSchema", input_schema(arena, properties, "query")),
                J_VALUE("annotations", annotations(arena, title, harmless)));
}

const cJSON *search_mode_use_tool(struct arena *arena, const char *product,
                                  const struct tool *tools, size_t count, const bool *visible)
{
    static const char title[] = "Use a tool";
    struct hints hints = riskiest_hints(tools, count, visible);
    const cJSON *name = JSON(arena, J_TEXT("type", "string"),
                             J_TEXT("description", "The tool's name, as " SEARCH_TOOL " gave it."));
    const cJSON *arguments =
        JSON(arena, J_TEXT("type", "object"), J_BOOL("additionalProperties", true),
             J_TEXT("description", "The tool's arguments, which must fit its inputSchema."));
    const cJSON *properties = JSON(arena, J_VALUE("name", name), J_VALUE("arguments", arguments));

    return JSON(arena, J_TEXT("name", USE_TOOL), J_TEXT("title", title),
                J_TEXT("description",
                       text_format(arena,
                                   "Runs a tool of %s that " SEARCH_TOOL " found, and returns its "
                                   "result. %s",
                                   product,
                                   hints.is_read_only
                                       ? "All of these tools only read."
                                       : "The tool's own annotations say whether it changes or "
                                         "deletes anything.")),
                J_VALUE("inputSchema", input_schema(arena, properties, "name")),
                J_VALUE("annotations", annotations(arena, title, hints)));
}

static const struct error *make_tool(struct arena *arena, const cJSON *definition, struct tool *out)
{
    *out = (struct tool){.name = json_get_text(definition, "name"), .definition = definition};
    TRY(error_if_arena_failed(arena));
    return schema_compile(arena, json_get(definition, "inputSchema"), &out->input_schema);
}

const struct error *search_mode_new(struct arena *arena, const char *product,
                                    const struct tool *tools, size_t count,
                                    const struct search_mode **out)
{
    struct search_mode *mode = ARENA_NEW(arena, struct search_mode);

    if (!mode)
        return &error_no_memory;
    TRY(make_tool(arena, define_search_tool(arena, product), &mode->search_tool));
    TRY(make_tool(arena, search_mode_use_tool(arena, product, tools, count, NULL),
                  &mode->use_tool));
    *out = mode;
    return search_index_build(arena, tools, count, &mode->index);
}
