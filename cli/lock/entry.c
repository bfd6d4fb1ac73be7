#include "cli/lock/entry.h"

#include <string.h>

#include "cli/lock/risk.h"
#include "cli/lock/schemas.h"
#include "cli/lock/vet.h"
#include "cli/openapi/headers.h"

#define MAX_INSTRUCTIONS_KIB 32
#define MAX_NAME_IN_CURSOR 60 /* with the name that the user gave the server */
#define USUAL_SERVER_NAME 10

const struct error *lock_entry_check_binds(const struct locker *l, const struct backend *backend)
{
    struct openapi api = {.arena = l->arena, .secret_header = backend->credential_header};

    for (const struct bind *bind = backend->binds; bind->name; bind++)
        if (header_is_owned(&api, bind->name) || text_equal_nocase(bind->name, "Last-Event-ID"))
            return LOCK_FAIL(l, bind->written,
                             "the header %s is the gateway's own, and cannot be bound", bind->name);
    return NULL;
}

static void add_binds(struct arena *arena, const struct backend *backend, cJSON *binding)
{
    cJSON *parameters = json_new_array(arena);
    cJSON *bound = json_new_array(arena);

    for (const struct bind *bind = backend->binds; bind->name; bind++) {
        json_add(arena, parameters,
                 J_VALUE(NULL, JSON(arena, J_TEXT("name", bind->name), J_TEXT("in", "header"),
                                    J_TEXT("bound", bind->field))));
        if (!json_has_text(bound, bind->field))
            json_add(arena, bound, J_TEXT(NULL, bind->field));
    }
    if (!json_count(parameters))
        return;
    json_add(arena, binding, J_VALUE("parameters", parameters));
    json_add(arena, binding, J_VALUE("bound", bound));
}

static cJSON *sealed(struct arena *arena, const cJSON *definition, const cJSON *binding,
                     const char *risk)
{
    cJSON *entry = JSON(arena, J_VALUE("definition", definition), J_VALUE("binding", binding),
                        J_TEXT("risk", risk));

    json_add(arena, entry, J_TEXT("hash", lock_tool_hash(arena, entry)));
    return entry;
}

static void warn_of_tool(const struct locker *l, const char *about, const struct candidate *tool,
                         const cJSON *notes)
{
    const cJSON *hints = json_get(tool->offered, "annotations");
    const cJSON *note;

    if (strlen(tool->traits.name) > MAX_NAME_IN_CURSOR - USUAL_SERVER_NAME)
        lock_warn(
            l, about,
            "some clients cut or drop a name that, with their own prefix, is over %d characters; give it a shorter `name`",
            MAX_NAME_IN_CURSOR);
    if (strchr(tool->traits.name, '.'))
        lock_warn(l, about, "some clients turn the dots of a name into underscores");
    if (json_get_bool_or(hints, "destructiveHint", false) &&
        !json_get_bool_or(hints, "readOnlyHint", false) &&
        !text_equal(tool->traits.risk, "destructive"))
        lock_warn(l, about, "its risk is set to %s, though the server calls it destructive",
                  tool->traits.risk);
    cJSON_ArrayForEach(note, notes)
        lock_warn(l, about, "%s", json_text(note));
}

static const struct error *define_tool(const struct locker *l, const struct backend *backend,
                                       const struct candidate *tool, cJSON *binding,
                                       const cJSON **out)
{
    struct arena *arena = l->arena;
    const cJSON *offered = tool->offered;
    const char *own_title = json_get_text_or(
        offered, "title", json_get_text(json_get(offered, "annotations"), "title"));
    const char *title = json_get_text_or(tool->settings, "title", own_title);
    struct tool_schemas schemas;

    TRY(lock_schemas(arena, offered, &schemas));
    json_add(arena, binding, J_VALUE("input_schema", schemas.checked));
    warn_of_tool(l, lock_about(arena, MCP_TOOL, backend->name, tool->traits.name), tool,
                 schemas.warnings);
    *out = JSON(arena, J_TEXT("name", tool->traits.name), J_TEXT("title", title),
                J_TEXT("description", json_get_text_or(tool->settings, "description",
                                                       json_get_text(offered, "description"))),
                J_VALUE("inputSchema", schemas.input), J_VALUE("outputSchema", schemas.output),
                J_VALUE("annotations",
                        lock_offered_hints(arena, backend->upstream, offered,
                                           title ? title : tool->traits.name, tool->traits.risk)));
    return NULL;
}

static const cJSON *prompt_arguments(struct arena *arena, const cJSON *offered)
{
    cJSON *arguments = offered ? json_new_array(arena) : NULL;
    const cJSON *argument;

    cJSON_ArrayForEach(argument, offered)
        json_add(arena, arguments,
                 J_VALUE(NULL, json_pick(arena, argument,
                                         LIST("name", "title", "description", "required"))));
    return arguments;
}

static const cJSON *define_item(struct arena *arena, const struct backend *backend,
                                enum mcp_kind kind, const struct candidate *item)
{
    const cJSON *offered = item->offered;

    return JSON(
        arena, J_TEXT(mcp_kinds[kind].key, kind == MCP_PROMPT ? NULL : item->traits.name),
        J_TEXT("name", text_format(arena, "%s%s", backend->prefix, json_get_text(offered, "name"))),
        J_VALUE("title", json_get(offered, "title")),
        J_VALUE("description", json_get(offered, "description")),
        J_VALUE("mimeType", json_get(offered, "mimeType")),
        J_VALUE("arguments", prompt_arguments(arena, json_get(offered, "arguments"))));
}

const struct error *lock_entry_of(const struct locker *l, const struct backend *backend,
                                  enum mcp_kind kind, const struct candidate *item, cJSON **out)
{
    struct arena *arena = l->arena;
    cJSON *binding =
        JSON(arena, J_TEXT("name", item->own_name), J_TEXT("pin", mcp_pin(arena, item->offered)));
    const cJSON *definition;

    TRY(lock_vet(arena, kind, item->offered, item->traits.name));
    if (kind == MCP_TOOL)
        TRY(define_tool(l, backend, item, binding, &definition));
    else
        definition = define_item(arena, backend, kind, item);
    add_binds(arena, backend, binding);
    *out = sealed(arena, definition, binding, item->traits.risk);
    return NULL;
}

const cJSON *lock_entry_of_instructions(const struct locker *l, const struct backend *backend,
                                        const cJSON *offered)
{
    const char *text = json_get_text(offered, "text");

    if (text && strlen(text) <= MAX_INSTRUCTIONS_KIB * KIB)
        return sealed(l->arena, offered, JSON(l->arena, J_TEXT("pin", mcp_pin(l->arena, offered))),
                      "read");
    lock_warn(l, text_format(l->arena, "backend %s", backend->name),
              "its instructions are left out, since they are not text of at most %d KiB",
              MAX_INSTRUCTIONS_KIB);
    return NULL;
}
