#include "cli/lock/locker.h"

#include "common/base/utf8.h"

#define SHOWN_NAME_BYTES 200

void lock_warn(const struct locker *l, const char *about, const char *format, ...)
{
    const char *message;
    va_list args;

    va_start(args, format);
    message = text_vformat(l->arena, format, args);
    va_end(args);
    json_add(l->arena, l->warnings,
             J_VALUE(NULL, JSON(l->arena, J_TEXT("about", about), J_TEXT("message", message))));
}

const char *lock_about(struct arena *arena, enum mcp_kind kind, const char *backend,
                       const char *name)
{
    struct str shown = utf8_prefix(str_of(name), SHOWN_NAME_BYTES);

    return text_format(arena, "%s%s%s/%.*s%s", kind == MCP_TOOL ? "" : mcp_kinds[kind].noun,
                       kind == MCP_TOOL ? "" : " ", backend, (int)shown.len, shown.data,
                       shown.len < str_of(name).len ? "..." : "");
}

const struct locked_backend *lock_backend_of(const struct locker *l, const struct backend *config)
{
    return &l->backends[config - l->config->backends];
}

const struct candidate *lock_find_tool(const struct locked_backend *backend, const char *name)
{
    for (const struct candidate *tool = backend->tools; tool->original_name; tool++)
        if (text_equal(tool->traits.name, name))
            return tool;
    return NULL;
}

const struct candidate *lock_find_renamed(const struct locked_backend *backend, const char *pattern)
{
    for (const struct candidate *tool = backend->tools; tool->original_name; tool++)
        if (text_matches(tool->original_name, pattern) && !text_matches(tool->traits.name, pattern))
            return tool;
    return NULL;
}

const struct tool_selector *lock_selectors_of(const struct endpoint *endpoint, enum mcp_kind kind)
{
    if (lock_is_addressed(kind))
        return endpoint->resources;
    return kind == MCP_TOOL ? endpoint->tools : endpoint->prompts;
}

bool lock_selects_item(const struct tool_selector *selector, enum mcp_kind kind,
                       const struct candidate *item)
{
    struct tool_traits traits = item->traits;

    if (lock_is_addressed(kind))
        traits.name = item->own_name;
    return lock_selects(selector, traits);
}

bool lock_is_wanted(const struct locker *l, enum mcp_kind kind, const struct candidate *item)
{
    for (const struct endpoint *endpoint = l->config->endpoints; endpoint->name; endpoint++)
        for (const struct tool_selector *selector = lock_selectors_of(endpoint, kind);
             selector && selector->backend; selector++)
            if (lock_selects_item(selector, kind, item))
                return true;
    return false;
}
