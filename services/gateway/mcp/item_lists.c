#include "services/gateway/mcp/item_lists.h"

#include <string.h>

#include "services/gateway/guard/visibility.h"
#include "services/gateway/mcp/bare_call.h"
#include "services/gateway/upstream/drift.h"

/* Large, since some clients read only the first page. */
#define PAGE_ITEMS 500
#define PAGE_BYTES (512 * KIB)

#define CURSOR_BINDING(m) BOUND_TO("list cursor", (m)->caller->endpoint->name, (m)->method)

static struct catalog_items items_of(const struct mcp_message *m, enum mcp_kind kind)
{
    return catalog_items(gateway_of(m->req)->catalog, m->caller->endpoint, kind);
}

bool mcp_has_prompts(const struct mcp_message *m)
{
    return items_of(m, MCP_PROMPT).count > 0;
}

/* Items are in order of name, so any resource comes last. One that is unlisted counts too. */
bool mcp_has_resources(const struct mcp_message *m)
{
    size_t count;
    const struct tool *all =
        catalog_entries(gateway_of(m->req)->catalog, m->caller->endpoint, &count);

    return count && text_starts_with(all[count - 1].name, ITEM_RESOURCE);
}

/* Only prompts and templates have arguments. */
bool mcp_has_completions(const struct mcp_message *m)
{
    const struct catalog *catalog = gateway_of(m->req)->catalog;
    const struct catalog_items lists[] = {items_of(m, MCP_PROMPT), items_of(m, MCP_TEMPLATE)};

    for (const struct catalog_items *list = lists; list < lists + COUNT_OF(lists); list++)
        for (size_t i = 0; i < list->count; i++)
            if (catalog_upstream_can(catalog, list->each[i]->backend, "completions"))
                return true;
    return false;
}

void mcp_items_advertise(const struct mcp_message *m, cJSON *capabilities)
{
    struct arena *arena = m->req->arena;

    if (mcp_has_prompts(m))
        json_add(arena, capabilities, J_VALUE("prompts", json_new_object(arena)));
    if (mcp_has_resources(m))
        json_add(arena, capabilities, J_VALUE("resources", json_new_object(arena)));
    if (mcp_has_completions(m))
        json_add(arena, capabilities, J_VALUE("completions", json_new_object(arena)));
}

/* A cursor holds the key with which its page starts, so it outlasts a change of the list. */
static const struct error *read_cursor(const struct mcp_message *m, const char **out)
{
    const cJSON *cursor = json_get(m->params, "cursor");

    *out = "";
    if (json_kind(cursor) <= JSON_NULL || text_equal(json_text(cursor), ""))
        return NULL;
    *out =
        keyring_open(gateway_of(m->req)->keys, m->req->arena, CURSOR_BINDING(m), json_text(cursor));
    return *out ? NULL
                : error_say(m->req->arena, &mcp_invalid_params,
                            "The cursor is not one of this list's. Leave it out to start again.");
}

static const struct error *print_page(struct mcp_message *m, enum mcp_kind kind,
                                      const char *first_key, const struct item_sight *sight)
{
    const struct gateway *gateway = gateway_of(m->req);
    struct catalog_items items = items_of(m, kind);
    struct arena *arena = m->req->arena;
    struct buf page = buf_new(arena);
    const char *cursor = NULL;
    size_t count = 0;

    for (size_t i = 0; i < items.count && !cursor; i++) {
        const struct tool *item = items.each[i];

        if (strcmp(item->key, first_key) < 0 || !sight->visible[item - sight->items] ||
            drift_hides(gateway, item))
            continue;
        if (count == PAGE_ITEMS || page.len >= PAGE_BYTES)
            cursor = keyring_seal(gateway->keys, arena, CURSOR_BINDING(m), item->key);
        else
            buf_format(&page, "%s%s", count++ ? "," : "", json_print(arena, item->definition));
    }
    TRY(charge_add(&m->req->charge, page.len));
    m->result =
        JSON(arena, J_RAW(mcp_kinds[kind].list_member, text_format(arena, "[%s]", buf_text(&page))),
             J_TEXT("nextCursor", cursor));
    return NULL;
}

static const struct error *list(struct mcp_message *m, enum mcp_kind kind)
{
    struct call call = bare_call_for(m);
    struct item_sight sight;
    const char *first_key;

    TRY(read_cursor(m, &first_key));
    call.failure = visibility_list_items(&call, &sight);
    if (call.failure)
        return bare_call_refuse(m, &call);
    TRY(print_page(m, kind, first_key, &sight));
    mcp_allow_caching(m, visibility_lifetime_ms(&call, MCP_CACHE_TTL_MS));
    return NULL;
}

const struct error *mcp_list_prompts(struct mcp_message *m)
{
    return mcp_has_prompts(m) ? list(m, MCP_PROMPT) : &mcp_method_not_found;
}

const struct error *mcp_list_resources(struct mcp_message *m)
{
    return mcp_has_resources(m) ? list(m, MCP_RESOURCE) : &mcp_method_not_found;
}

const struct error *mcp_list_templates(struct mcp_message *m)
{
    return mcp_has_resources(m) ? list(m, MCP_TEMPLATE) : &mcp_method_not_found;
}
