#include "common/config/lock_items.h"

#include <string.h>

#include "common/base/buf.h"

/* What a selector can spell, but for the colon, which sets our own additions apart. */
#define NAME_ALPHABET STR_ALPHANUMERIC "_.-"
#define MAX_NAME_BYTES 100
#define ANY_URI "{+uri}"

static const cJSON *section_of(const cJSON *lock, const struct backend *backend, enum mcp_kind kind)
{
    return json_get(json_get(json_get(lock, "backends"), backend->name), mcp_kinds[kind].section);
}

static const char *name_of(struct arena *arena, enum mcp_kind kind, const cJSON *entry)
{
    const char *given = json_get_text_or(json_get(entry, "definition"), "name", "");
    struct buf name = buf_new(arena);

    for (const char *c = given; *c && name.len < MAX_NAME_BYTES; c++) {
        if (strchr(NAME_ALPHABET, *c))
            buf_add_char(&name, *c);
        else if (c == given || strchr(NAME_ALPHABET, c[-1]))
            buf_add_char(&name, '_');
    }
    return text_format(arena, "%s%s", kind == MCP_PROMPT ? ITEM_PROMPT : ITEM_RESOURCE,
                       buf_text(&name));
}

static struct lock_item item_of(enum mcp_kind kind, const struct backend *backend,
                                const cJSON *entry, const char *name)
{
    return (struct lock_item){
        .kind = kind,
        .backend = backend,
        .entry = entry,
        .traits = {.backend = backend->name, .name = name, .risk = "read"},
    };
}

/* Patterns are for the name that clients see of a prompt, and the server's own URI of the rest. */
static bool is_selected(const struct endpoint *endpoint, enum mcp_kind kind,
                        const struct backend *backend, const cJSON *entry)
{
    const char *own_key = json_get_text(json_get(entry, "binding"), "name");

    return lock_any_selects(
        kind == MCP_PROMPT ? endpoint->prompts : endpoint->resources,
        (struct tool_traits){backend->name, .name = kind == MCP_PROMPT ? entry->string : own_key});
}

/* Without a prefix, nothing would say which backend a strange URI is for. */
static bool exposes_unlisted(const struct endpoint *endpoint, const struct backend *backend)
{
    for (const struct tool_selector *one = endpoint->resources; one && one->backend; one++)
        if (one->backend == backend && text_equal(one->name, "*"))
            return backend->upstream && *backend->prefix;
    return false;
}

/* It has the header binds that all of the backend's entries have. NULL if there are none. */
static const cJSON *unlisted_entry(struct arena *arena, const cJSON *lock,
                                   const struct backend *backend)
{
    const char *template = text_format(arena, "%s" ANY_URI, lock_uri_prefix(arena, backend));
    const cJSON *model = NULL;
    cJSON *binding;
    cJSON *entry;

    for (enum mcp_kind kind = MCP_TOOL; !model && kind < MCP_KIND_COUNT; kind++)
        model = json_item(section_of(lock, backend, kind), 0);
    if (!model)
        return NULL;
    binding = json_pick(arena, json_get(model, "binding"), LIST("parameters", "bound"));
    json_add(arena, binding, J_TEXT("name", ANY_URI));
    entry = JSON(arena, J_VALUE("definition", JSON(arena, J_TEXT("uriTemplate", template))),
                 J_VALUE("binding", binding), J_TEXT("risk", "read"));
    json_add(arena, entry, J_TEXT("hash", lock_tool_hash(arena, entry)));
    return entry;
}

static struct lock_item *add_backend(struct arena *arena, const cJSON *lock,
                                     const struct endpoint *endpoint, const struct backend *backend,
                                     struct lock_item *next)
{
    const cJSON *entry;

    for (enum mcp_kind kind = MCP_PROMPT; kind < MCP_KIND_COUNT; kind++) {
        const cJSON *entries = section_of(lock, backend, kind);

        cJSON_ArrayForEach(entry, entries)
            if (is_selected(endpoint, kind, backend, entry))
                *next++ = item_of(kind, backend, entry, name_of(arena, kind, entry));
    }
    entry = exposes_unlisted(endpoint, backend) ? unlisted_entry(arena, lock, backend) : NULL;
    if (!entry)
        return next;
    *next = item_of(MCP_TEMPLATE, backend, entry,
                    text_format(arena, ITEM_RESOURCE "%s:unlisted", backend->prefix));
    next->is_unlisted = true;
    return next + 1;
}

const struct lock_item *lock_items_on(struct arena *arena, const struct config *config,
                                      const cJSON *lock, const struct endpoint *endpoint)
{
    struct lock_item *items;
    struct lock_item *next;
    size_t most = 0;

    for (const struct backend *backend = config->backends; backend->name; backend++)
        for (enum mcp_kind kind = MCP_PROMPT; kind < MCP_KIND_COUNT; kind++)
            most += json_count(section_of(lock, backend, kind)) + 1;
    items = next = ARENA_ARRAY(arena, struct lock_item, most + 1);
    for (const struct backend *backend = config->backends; items && backend->name; backend++)
        next = add_backend(arena, lock, endpoint, backend, next);
    return arena_failed(arena) ? NULL : items;
}

bool lock_is_item_name(const char *name)
{
    return text_starts_with(name, ITEM_PROMPT) || text_starts_with(name, ITEM_RESOURCE);
}

const cJSON *lock_item_schema(struct arena *arena, const cJSON *entry)
{
    const cJSON *definition = json_get(entry, "definition");
    const cJSON *arguments = json_get(definition, "arguments");
    const cJSON *string = JSON(arena, J_TEXT("type", "string"));
    cJSON *properties = json_new_object(arena);
    cJSON *required = json_new_array(arena);
    const cJSON *argument;

    if (json_get(definition, "uri") || json_get(definition, "uriTemplate"))
        arguments =
            json_array_of(arena, JSON(arena, J_TEXT("name", "uri"), J_BOOL("required", true)));
    cJSON_ArrayForEach(argument, arguments) {
        const char *name = json_get_text(argument, "name");

        if (!name || json_get(properties, name))
            continue;
        json_add(arena, properties, J_VALUE(name, string));
        if (json_get_bool_or(argument, "required", false))
            json_add(arena, required, J_TEXT(NULL, name));
    }
    return JSON(arena, J_TEXT("type", "object"), J_VALUE("properties", properties),
                J_VALUE("required", required), J_BOOL("additionalProperties", false));
}
