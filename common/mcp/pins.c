#include "common/mcp/pins.h"

#include "common/mcp/protocol.h"

/* Left out are icons and _meta, which may lead a client anywhere, and what changes with a
 * resource's content. */
static const char *const of_tools[] = {"name",         "title",       "description", "inputSchema",
                                       "outputSchema", "annotations", NULL};
static const char *const of_prompts[] = {"name", "title", "description", "arguments", NULL};
static const char *const of_resources[] = {"uri", "name", "title", "description", "mimeType", NULL};
static const char *const of_templates[] = {"uriTemplate", "name",     "title",
                                           "description", "mimeType", NULL};

const struct mcp_kind_terms mcp_kinds[MCP_KIND_COUNT] = {
    [MCP_TOOL] = {"tool", "tools", "tools", "tools/list", "tools", "name", of_tools},
    [MCP_PROMPT] = {"prompt", "prompts", "prompts", "prompts/list", "prompts", "name", of_prompts},
    [MCP_RESOURCE] = {"resource", "resources", "resources", "resources/list", "resources", "uri",
                      of_resources},
    [MCP_TEMPLATE] = {"template", "templates", "resources", "resources/templates/list",
                      "resourceTemplates", "uriTemplate", of_templates},
};

const char *mcp_pin(struct arena *arena, const cJSON *definition)
{
    return text_format(arena, "sha256:%s",
                       sha256_hex(arena, str_of(json_print_canonical(arena, definition))));
}

struct mcp_server mcp_for_survey(struct mcp_server server, struct arena *arena, bool with_sampling)
{
    const cJSON *yes = json_new_object(arena);

    server.base.max_reply_bytes = MCP_MAX_LIST_BYTES;
    server.limits = MCP_LIST_JSON_LIMITS;
    server.capabilities =
        JSON(arena, J_VALUE("elicitation", JSON(arena, J_VALUE("form", yes), J_VALUE("url", yes))),
             J_VALUE("roots", yes), J_VALUE("sampling", with_sampling ? yes : NULL));
    return server;
}

static const struct error *bad_list(struct arena *arena, enum mcp_kind kind, const char *fault)
{
    return error_because(arena, &error_mcp_garbage, "%s %s", mcp_kinds[kind].list_method, fault);
}

/* Leaves the server only as many bytes as this answer has not used. */
static const struct error *charge(struct mcp_server *server, struct arena *arena,
                                  const struct mcp_answer *answer)
{
    if (answer->bytes > server->base.max_reply_bytes)
        return error_because(arena, &error_http_too_large, "too many bytes in all");
    server->base.max_reply_bytes -= answer->bytes;
    return NULL;
}

static const struct error *read_pages(struct mcp_server *server, struct arena *arena,
                                      enum mcp_kind kind, int64_t deadline_ms,
                                      struct mcp_answer *last, cJSON *all)
{
    struct mcp_request request = {.method = mcp_kinds[kind].list_method, .is_repeatable = true};
    cJSON *cursors = json_new_object(arena);

    for (int pages = 0; pages < MCP_MAX_PAGES; pages++) {
        const char *cursor;
        const cJSON *items;
        const cJSON *item;

        TRY(mcp_ask(server, arena, request, deadline_ms, last));
        TRY(charge(server, arena, last));
        items = json_get(last->result, mcp_kinds[kind].list_member);
        if (json_kind(items) != JSON_ARRAY)
            return bad_list(arena, kind, "gives no list");
        if (json_count(all) + json_count(items) > MCP_MAX_DEFINITIONS)
            return bad_list(arena, kind, "gives over " TEXT_OF(MCP_MAX_DEFINITIONS) " items");
        cJSON_ArrayForEach(item, items)
            json_add(arena, all, J_VALUE(NULL, item));
        cursor = json_get_text(last->result, "nextCursor");
        if (!cursor || !*cursor)
            return error_if_arena_failed(arena);
        if (json_get(cursors, cursor))
            return bad_list(arena, kind, "has pages that go round in a circle");
        json_add(arena, cursors, J_BOOL(cursor, true));
        request.params = JSON(arena, J_TEXT("cursor", cursor));
    }
    return bad_list(arena, kind, "has more than " TEXT_OF(MCP_MAX_PAGES) " pages");
}

const struct error *mcp_list(const struct mcp_server *server, struct arena *arena,
                             enum mcp_kind kind, int64_t deadline_ms, struct mcp_answer *last,
                             const cJSON **out)
{
    struct mcp_server charged = *server;
    cJSON *all = json_new_array(arena);

    *out = all;
    return read_pages(&charged, arena, kind, deadline_ms, last, all);
}

static const struct error *survey_list(struct mcp_server *server, struct arena *arena,
                                       enum mcp_kind kind, int64_t deadline_ms,
                                       struct mcp_survey *out)
{
    cJSON *items = json_new_array(arena);
    cJSON *list = json_new_array(arena);
    const struct error *error;
    const cJSON *item;
    int64_t code;

    if (json_kind(json_get(out->capabilities, mcp_kinds[kind].capability)) != JSON_OBJECT)
        return NULL;
    error = read_pages(server, arena, kind, deadline_ms, &out->last, items);
    cJSON_ArrayForEach(item, items)
        json_add(arena, list, J_VALUE(NULL, json_pick(arena, item, mcp_kinds[kind].pinned)));
    out->lists[kind] = list;
    /* Many servers that have resources do not know the method for templates. */
    code = json_get_int_or(out->last.error, "code", 0);
    return code == mcp_error_code(&mcp_method_not_found) ? NULL : error;
}

const struct error *mcp_survey(struct mcp_server server, struct arena *arena, unsigned kinds,
                               int64_t deadline_ms, struct mcp_survey *out)
{
    size_t values_left = MCP_MAX_VALUES;
    struct mcp_answer greeting;
    const struct error *error;
    const cJSON *text;

    server.values_left = &values_left;
    error = mcp_greet(&server, arena, deadline_ms, &greeting);
    if (!error)
        error = charge(&server, arena, &greeting);
    text = json_get(greeting.result, "instructions");
    *out = (struct mcp_survey){.capabilities = json_get(greeting.result, "capabilities"),
                               .last = greeting};
    if (json_kind(text) == JSON_STRING && !text_equal(json_text(text), ""))
        out->instructions = JSON(arena, J_VALUE("text", text));
    for (int kind = 0; !error && kind < MCP_KIND_COUNT; kind++)
        if (kinds & MCP_KIND_BIT(kind))
            error = survey_list(&server, arena, (enum mcp_kind)kind, deadline_ms, out);
    mcp_part(&server, arena);
    return error ? error : error_if_arena_failed(arena);
}
