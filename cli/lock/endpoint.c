#include "cli/lock/endpoint.h"

#define MAX_TOOLS_IN_VS_CODE 128

struct exposure {
    const struct locker *locker;
    const struct endpoint *endpoint;
    cJSON *tools; /* maps each name to "backend/tool" */
};

static const struct candidate *first_selected(const struct locked_backend *backend,
                                              const struct tool_selector *selector)
{
    for (const struct candidate *tool = backend->tools; tool->original_name; tool++)
        if (lock_selects(selector, tool->traits))
            return tool;
    return NULL;
}

/* For a selector that gives no tool. */
static const char *why_nothing(const struct exposure *e, const struct tool_selector *selector)
{
    struct arena *arena = e->locker->arena;
    const struct locked_backend *backend = lock_backend_of(e->locker, selector->backend);
    struct tool_selector by_name = {.backend = selector->backend, .name = selector->name};
    struct tool_selector by_tag = {.backend = selector->backend, .name = "*", .tag = selector->tag};
    const struct candidate *tool = first_selected(backend, selector);

    if (tool && tool->skipped)
        return text_format(arena, "%s was skipped: %s", tool->traits.name, tool->skipped);
    if (tool)
        return text_format(arena, "add %s/%s to the endpoint's tools", tool->traits.backend,
                           tool->traits.name);
    if (backend->config->upstream && (selector->tag || selector->method))
        return "an MCP server's tools have no tag or method";
    if (!backend->tools->original_name)
        return backend->config->upstream ? "the server has no tools"
                                         : "the backend's OpenAPI file has no operations";
    if (!first_selected(backend, &by_tag))
        return text_format(arena, "no operation has the tag %s", selector->tag);
    if (first_selected(backend, &by_name))
        return backend->config->upstream ? "none has that risk"
                                         : "no operation fits all of its keys at once";
    tool = lock_find_renamed(backend, selector->name);
    if (tool)
        return text_format(arena, "%s was renamed, so write %s", tool->original_name,
                           tool->traits.name);
    return backend->config->upstream
               ? "a tool has the name that the server gives it, after any prefix"
               : "a tool's name is its operationId in snake case, after any prefix";
}

static const struct error *expose_tool(const struct exposure *e, const cJSON *at,
                                       struct tool_traits tool)
{
    const struct locker *l = e->locker;
    const char *qualified = text_format(l->arena, "%s/%s", tool.backend, tool.name);
    const char *earlier = json_get_text(e->tools, tool.name);

    if (earlier && !text_equal(earlier, qualified))
        return LOCK_FAIL(l, at, "%s and %s have the same name; give one backend a prefix", earlier,
                         qualified);
    if (e->endpoint->search.is_on && list_contains(LIST("search_tools", "use_tool"), tool.name))
        return LOCK_FAIL(l, at, "an endpoint in search mode has its own %s; give %s another `name`",
                         tool.name, qualified);
    if (!earlier)
        json_add(l->arena, e->tools, J_TEXT(tool.name, qualified));
    return NULL;
}

static const struct error *expose(const struct exposure *e, const struct tool_selector *selector)
{
    const struct locked_backend *backend = lock_backend_of(e->locker, selector->backend);
    const cJSON *written = selector->written;
    /* What a kept section lacks was judged when it was made. */
    bool matched = backend->is_kept;

    for (const struct candidate *tool = backend->tools; tool->original_name; tool++) {
        if (!lock_selects(selector, tool->traits))
            continue;
        matched = matched || tool->entry || tool->is_blocked;
        if (tool->entry)
            TRY(expose_tool(e, written, tool->traits));
    }
    if (matched)
        return NULL;
    return LOCK_FAIL(e->locker, written, "%s matches no tool; %s",
                     json_text(written) ? json_text(written)
                                        : json_print(e->locker->arena, written),
                     why_nothing(e, selector));
}

/* It speaks of the first of the endpoint's backends that has, or had, a tool of that name. */
static const char *why_not_pinned(const struct exposure *e, const char *pattern)
{
    struct tool_selector pin = {.name = pattern};

    for (const struct tool_selector *listed = e->endpoint->tools; listed->backend; listed++) {
        const struct locked_backend *backend = lock_backend_of(e->locker, listed->backend);

        pin.backend = listed->backend;
        if (first_selected(backend, &pin) || lock_find_renamed(backend, pattern))
            break;
    }
    return why_nothing(e, &pin);
}

static const struct error *check_pin(const struct exposure *e, const cJSON *pin)
{
    const cJSON *tool;

    cJSON_ArrayForEach(tool, e->tools)
        if (text_matches(tool->string, json_text(pin)))
            return NULL;
    return LOCK_FAIL(e->locker, pin, "the pinned %s matches none of this endpoint's tools; %s",
                     json_text(pin), why_not_pinned(e, json_text(pin)));
}

const struct error *lock_endpoint(const struct locker *l, const struct endpoint *endpoint,
                                  const cJSON **out)
{
    struct exposure e = {l, endpoint, json_new_object(l->arena)};
    const cJSON *pins = json_get(json_get(endpoint->written, "search"), "pinned");
    cJSON *names = json_new_array(l->arena);
    const cJSON *item;

    for (const struct tool_selector *selector = endpoint->tools; selector->backend; selector++)
        TRY(expose(&e, selector));
    cJSON_ArrayForEach(item, pins)
        TRY(check_pin(&e, item));
    cJSON_ArrayForEach(item, e.tools)
        json_add(l->arena, names, J_VALUE(NULL, item));
    if (!json_count(names))
        lock_warn(l, text_format(l->arena, "endpoint %s", endpoint->name),
                  "it has no tools, since the scan blocks all that it lists");
    if (!endpoint->search.is_on && json_count(names) > MAX_TOOLS_IN_VS_CODE)
        lock_warn(l, text_format(l->arena, "endpoint %s", endpoint->name),
                  "it has %zu tools, and VS Code takes %d; choose fewer, or set `search: true`",
                  json_count(names), MAX_TOOLS_IN_VS_CODE);
    *out = names;
    return NULL;
}
