/* The hashes that tie a lock to its config, and an entry to what was reviewed. */
#include "common/config/lock.h"

static const char *hash_of(struct arena *arena, const cJSON *value)
{
    return text_format(arena, "sha256:%s",
                       sha256_hex(arena, str_of(json_print_canonical(arena, value))));
}

const char *lock_tool_hash(struct arena *arena, const cJSON *tool)
{
    return hash_of(arena, JSON(arena, J_VALUE("definition", json_get(tool, "definition")),
                               J_VALUE("binding", json_get(tool, "binding")),
                               J_VALUE("risk", json_get(tool, "risk")),
                               J_VALUE("tags", json_get(tool, "tags")),
                               J_VALUE("job", json_get(tool, "job"))));
}

static const char *kind_of_auth(const cJSON *auth)
{
    for (const char *const *kind = LIST("provider", "secret", "assertion", "oauth"); *kind; kind++)
        if (json_get(auth, *kind))
            return *kind;
    return "none";
}

static const cJSON *upstream_inputs(struct arena *arena, const cJSON *backend)
{
    if (!json_get(backend, "mcp"))
        return NULL;
    return JSON(arena, J_BOOL("trust_hints", json_get_bool_or(backend, "trust_hints", false)),
                J_BOOL("sampling", json_get_bool_or(backend, "sampling", false)),
                J_BOOL("instructions", json_get_bool_or(backend, "instructions", true)),
                J_VALUE("accept", json_get(backend, "accept")),
                J_VALUE("scopes", json_at_path(arena, backend, "auth.oauth.scopes")));
}

/* Overrides become a list, since their order matters and a canonical object has none. A host bind
 * is part of the backend's URL, which may differ between environments. */
static const struct error *backend_inputs(const struct config_document *document,
                                          const cJSON *backend, cJSON *inputs)
{
    struct arena *arena = document->arena;
    const cJSON *overrides = json_get(backend, "tools");
    const cJSON *auth = json_get(backend, "auth");
    const cJSON *places = json_get(backend, "bind");
    cJSON *ordered = json_new_array(arena);
    cJSON *binds = json_new_object(arena);
    const cJSON *item;
    const char *header;
    const char *text;

    cJSON_ArrayForEach(item, overrides) {
        TRY(config_document_text(document, json_get(item, "risk"), &text));
        json_add(arena, ordered, J_VALUE(NULL, JSON(arena, J_VALUE(item->string, item))));
    }
    cJSON_ArrayForEach(item, places)
        if (!text_equal(item->string, "host") && json_count(item))
            json_add(arena, binds, J_VALUE(item->string, item));
    TRY(config_document_text(document, json_get(backend, "prefix"), &text));
    TRY(config_document_text(document, json_get(auth, "header"), &header));
    json_add(arena, inputs,
             J_VALUE(backend->string,
                     JSON(arena, J_TEXT("prefix", text), J_VALUE("tools", ordered),
                          J_VALUE("bind", binds), J_TEXT("auth", kind_of_auth(auth)),
                          J_TEXT("header", text_lower(arena, header ? header : "authorization")),
                          J_VALUE("mcp", upstream_inputs(arena, backend)))));
    return NULL;
}

const struct error *lock_config_hash(const struct config *config, const char **out)
{
    struct arena *arena = config->document.arena;
    const cJSON *written = json_get(config->document.root, "backends");
    cJSON *backends = json_new_object(arena);
    cJSON *endpoints = json_new_object(arena);
    const cJSON *backend;

    cJSON_ArrayForEach(backend, written)
        TRY(backend_inputs(&config->document, backend, backends));
    for (const struct endpoint *endpoint = config->endpoints; endpoint->name; endpoint++)
        json_add(arena, endpoints,
                 J_VALUE(endpoint->name,
                         JSON(arena, J_VALUE("tools", json_get(endpoint->written, "tools")),
                              J_VALUE("prompts", json_get(endpoint->written, "prompts")),
                              J_VALUE("resources", json_get(endpoint->written, "resources")),
                              J_BOOL("search", endpoint->search.is_on),
                              J_LIST("pinned", endpoint->search.pinned))));
    *out =
        hash_of(arena, JSON(arena, J_VALUE("backends", backends), J_VALUE("endpoints", endpoints)));
    return error_if_arena_failed(arena);
}

static void add_selectors(struct arena *arena, cJSON *set, const char *kind,
                          const struct tool_selector *selectors, const struct backend *backend)
{
    for (; selectors && selectors->backend; selectors++)
        if (selectors->backend == backend)
            json_set(
                arena, set,
                J_BOOL(list_key(arena, LIST(kind, json_print_canonical(arena, selectors->written))),
                       true));
}

const struct error *lock_backend_hash(const struct config *config, const struct backend *backend,
                                      const char **out)
{
    struct arena *arena = config->document.arena;
    const cJSON *written = json_get(json_get(config->document.root, "backends"), backend->name);
    cJSON *inputs = json_new_object(arena);
    cJSON *selectors = json_new_object(arena);

    TRY(backend_inputs(&config->document, written, inputs));
    for (const struct endpoint *endpoint = config->endpoints; endpoint->name; endpoint++) {
        add_selectors(arena, selectors, "tools", endpoint->tools, backend);
        add_selectors(arena, selectors, "prompts", endpoint->prompts, backend);
        add_selectors(arena, selectors, "resources", endpoint->resources, backend);
    }
    *out = hash_of(arena, JSON(arena, J_VALUE("backend", inputs), J_VALUE("selectors", selectors)));
    return error_if_arena_failed(arena);
}
