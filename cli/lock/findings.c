#include "cli/lock/findings.h"

#include <string.h>

#include "cli/lock/vet.h"

static struct tool_name name_of(const struct candidate *tool)
{
    return (struct tool_name){
        .backend = tool->traits.backend,
        .listed = tool->traits.name,
        .own = tool->operation ? tool->operation->name : tool->own_name,
    };
}

const struct tool_names *lock_tool_names(const struct locker *l)
{
    struct tool_names *names = tool_names_new(l->arena);

    for (size_t i = 0; l->config->backends[i].name; i++)
        for (const struct candidate *tool = l->backends[i].tools; tool->original_name; tool++)
            if (strlen(tool->original_name) <= LOCK_MAX_NAME_CHARS &&
                lock_is_wanted(l, MCP_TOOL, tool))
                tool_names_add(names, name_of(tool));
    return names;
}

static void record(const struct locker *l, const char *backend, const char *about,
                   const char *verdict, const char *pin, const struct definition_finding *found)
{
    struct arena *arena = l->arena;
    cJSON *signs = json_new_array(arena);

    for (; found->kind; found++)
        json_add(arena, signs,
                 J_VALUE(NULL,
                         JSON(arena, J_TEXT("kind", found->kind), J_TEXT("path", found->path),
                              J_TEXT("reason", found->reason), J_TEXT("excerpt", found->excerpt))));
    json_add(arena, l->findings,
             J_VALUE(NULL, JSON(arena, J_TEXT("backend", backend), J_TEXT("about", about),
                                J_TEXT("verdict", verdict), J_TEXT("pin", pin),
                                J_VALUE("signs", signs))));
}

bool lock_scan_blocks(const struct locker *l, const struct backend *backend, const char *about,
                      struct tool_name subject, const cJSON *offered)
{
    const struct definition_finding *found = definitions_scan(l->arena, l->names, subject, offered);
    const char *pin;
    bool is_accepted;

    if (!found->kind)
        return false;
    pin = mcp_pin(l->arena, offered);
    is_accepted = list_contains(backend->upstream->accepted, pin);
    record(l, backend->name, about, is_accepted ? "accepted" : "blocked", pin, found);
    return !is_accepted;
}

void lock_scan_own(const struct locker *l, const struct candidate *tool)
{
    const char *about = lock_about(l->arena, MCP_TOOL, tool->traits.backend, tool->traits.name);
    const struct definition_finding *found =
        definitions_scan(l->arena, l->names, name_of(tool), json_get(tool->entry, "definition"));

    if (found->kind)
        record(l, tool->traits.backend, about, "warning", NULL, found);
    for (; found->kind; found++)
        lock_warn(l, about, "%s %s: %s", found->path, found->reason, found->excerpt);
}

static const cJSON *pins_seen(struct arena *arena, const struct mcp_survey *survey)
{
    cJSON *pins = json_new_array(arena);
    const cJSON *item;

    if (survey->instructions)
        json_add(arena, pins, J_TEXT(NULL, mcp_pin(arena, survey->instructions)));
    for (int kind = 0; kind < MCP_KIND_COUNT; kind++)
        cJSON_ArrayForEach(item, survey->lists[kind])
            json_add(arena, pins, J_TEXT(NULL, mcp_pin(arena, item)));
    return pins;
}

void lock_warn_of_unseen_pins(const struct locker *l, const struct locked_backend *backend)
{
    const char *const *accepted = backend->config->upstream->accepted;
    const cJSON *seen = list_length(accepted) ? pins_seen(l->arena, &backend->survey) : NULL;

    for (; seen && *accepted; accepted++)
        if (!json_has_text(seen, *accepted))
            lock_warn(l, text_format(l->arena, "backend %s", backend->config->name),
                      "the server no longer offers %s; remove it from accept", *accepted);
}
