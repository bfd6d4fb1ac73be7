#include "services/gateway/mcp/instructions.h"

#include "services/gateway/guard/visibility.h"
#include "services/gateway/mcp/bare_call.h"

struct view {
    const struct tool *tools;
    size_t count;
    bool *visible;
    struct item_sight items;
};

static bool shows_any(const struct tool *tools, size_t count, const bool *visible,
                      const struct backend *backend)
{
    for (size_t i = 0; i < count; i++)
        if (visible[i] && tools[i].backend == backend)
            return true;
    return false;
}

static const struct error *look(struct call *call, struct view *out)
{
    out->tools = catalog_tools(gateway_of(call->req)->catalog, call->caller->endpoint, &out->count);
    TRY(visibility_list(call, &out->visible));
    return visibility_list_items(call, &out->items);
}

const char *mcp_instructions(const struct mcp_message *m, int64_t *ttl_ms)
{
    const struct endpoint *endpoint = m->caller->endpoint;
    const struct instructions *one = catalog_instructions(gateway_of(m->req)->catalog, endpoint);
    struct call call = bare_call_for(m);
    struct buf text = buf_new(call.arena);
    struct view view;

    if (!one->backend)
        return endpoint->instructions;
    /* A hook or a profile that is down must not keep a client from connecting. */
    if (look(&call, &view)) {
        *ttl_ms = 0;
        return endpoint->instructions;
    }
    *ttl_ms = visibility_lifetime_ms(&call, *ttl_ms);
    buf_add_str(&text, str_of(endpoint->instructions));
    for (; one->backend; one++)
        if (shows_any(view.tools, view.count, view.visible, one->backend) ||
            shows_any(view.items.items, view.items.count, view.items.visible, one->backend))
            buf_format(&text, "%s## %s\n\n%s", text.len ? "\n\n" : "", one->backend->title,
                       one->text);
    return text.len ? buf_text(&text) : NULL;
}
