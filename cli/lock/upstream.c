#include "cli/lock/upstream.h"

#include "cli/lock/entry.h"
#include "cli/lock/findings.h"
#include "cli/lock/risk.h"
#include "cli/lock/settings.h"
#include "cli/lock/survey.h"

static struct candidate offered_candidate(const struct locker *l,
                                          const struct locked_backend *backend, enum mcp_kind kind,
                                          const cJSON *definition)
{
    const struct backend *config = backend->config;
    const char *own_name = json_get_text_or(definition, mcp_kinds[kind].key, "");
    const char *name = text_format(
        l->arena, "%s%s",
        lock_is_addressed(kind) ? lock_uri_prefix(l->arena, config) : config->prefix, own_name);
    struct candidate item = {
        .offered = definition,
        .own_name = own_name,
        .original_name = name,
        .full_name = name,
        .traits = {.backend = config->name, .name = name, .risk = "read"},
    };

    if (kind != MCP_TOOL)
        return item;
    item.settings = lock_settings_for(l->arena, json_get(backend->written, "tools"), name, name);
    item.traits.name = json_get_text_or(item.settings, "name", name);
    item.traits.risk =
        json_get_text_or(item.settings, "risk", lock_offered_risk(config->upstream, definition));
    return item;
}

static struct candidate kept_candidate(const struct locker *l, const struct backend *backend,
                                       const cJSON *entry)
{
    const char *own_name = json_get_text_or(json_get(entry, "binding"), "name", "");
    const char *name = str_of(entry->string).data;

    return (struct candidate){
        .own_name = own_name,
        .original_name = text_format(l->arena, "%s%s", backend->prefix, own_name),
        .traits = {.backend = backend->name, .name = name, .risk = json_get_text(entry, "risk")},
        .entry = json_with_members_of(l->arena, entry),
    };
}

static const struct error *list_candidates(const struct locker *l, struct locked_backend *backend,
                                           enum mcp_kind kind)
{
    const cJSON *list = backend->is_kept ? json_get(backend->section, mcp_kinds[kind].section)
                                         : backend->survey.lists[kind];
    struct candidate *items = ARENA_ARRAY(l->arena, struct candidate, json_count(list) + 1);
    const cJSON *item;

    if (!items)
        return &error_no_memory;
    backend->items[kind] = items;
    cJSON_ArrayForEach(item, list)
        *items++ = backend->is_kept ? kept_candidate(l, backend->config, item)
                                    : offered_candidate(l, backend, kind, item);
    return error_if_arena_failed(l->arena);
}

static bool is_unedited(struct arena *arena, const cJSON *entry)
{
    return json_get_text(json_get(entry, "binding"), "pin") &&
           text_equal(json_get_text(entry, "hash"), lock_tool_hash(arena, entry));
}

static bool is_intact(struct arena *arena, const cJSON *section)
{
    const cJSON *instructions = json_get(section, "instructions");
    const cJSON *entry;

    for (int kind = 0; kind < MCP_KIND_COUNT; kind++) {
        const cJSON *entries = json_get(section, mcp_kinds[kind].section);

        cJSON_ArrayForEach(entry, entries)
            if (!is_unedited(arena, entry) ||
                !text_equal(entry->string,
                            json_get_text(json_get(entry, "definition"), mcp_kinds[kind].key)))
                return false;
    }
    return !instructions || is_unedited(arena, instructions);
}

static const struct error *keep_section(const struct locker *l, struct locked_backend *backend,
                                        const char *config_hash)
{
    const char *name = backend->config->name;
    const cJSON *old = json_get(json_get(l->old, "backends"), name);

    if (l->old_problem)
        return LOCK_FAIL(l, backend->written,
                         "--offline takes %s from the lock, which cannot be read: %s", name,
                         l->old_problem);
    if (!text_equal(json_get_text(old, "config_hash"), config_hash))
        return LOCK_FAIL(
            l, backend->written, "%s, so its server must be asked. Run: tenantgate lock",
            old ? text_format(l->arena, "the settings or selectors of %s have changed", name)
                : text_format(l->arena, "the lock has no %s", name));
    if (!is_intact(l->arena, old))
        return LOCK_FAIL(l, backend->written,
                         "the lock's section for %s was edited. Run: tenantgate lock", name);
    backend->is_kept = true;
    backend->section = json_with_members_of(l->arena, old);
    return NULL;
}

const struct error *lock_upstream_list(const struct locker *l, struct locked_backend *backend)
{
    const char *config_hash;

    TRY(lock_backend_hash(l->config, backend->config, &config_hash));
    backend->section = JSON(l->arena, J_TEXT("config_hash", config_hash));
    TRY(lock_entry_check_binds(l, backend->config));
    TRY(l->options.is_offline ? keep_section(l, backend, config_hash) : lock_survey(l, backend));
    for (int kind = 0; kind < MCP_KIND_COUNT; kind++)
        TRY(list_candidates(l, backend, (enum mcp_kind)kind));
    backend->tools = backend->items[MCP_TOOL];
    return backend->is_kept ? NULL : lock_settings_check(l, backend);
}

/* Nothing tells which of them the server would run. */
static bool has_twin(const struct candidate *items, const struct candidate *item)
{
    for (; items->original_name; items++)
        if (items != item && *item->own_name && text_equal(items->own_name, item->own_name))
            return true;
    return false;
}

static void skip(const struct locker *l, enum mcp_kind kind, struct candidate *item,
                 const char *reason)
{
    const char *about = lock_about(l->arena, kind, item->traits.backend, item->traits.name);

    item->skipped = reason;
    json_add(l->arena, l->skipped,
             J_VALUE(NULL, JSON(l->arena, J_TEXT("backend", item->traits.backend),
                                J_TEXT("kind", mcp_kinds[kind].noun), J_TEXT("about", about),
                                J_TEXT("reason", reason))));
}

static bool is_blocked(const struct locker *l, const struct backend *backend, enum mcp_kind kind,
                       const struct candidate *item)
{
    struct tool_name subject = {.backend = backend->name};

    if (kind == MCP_TOOL)
        subject = (struct tool_name){backend->name, item->traits.name, item->own_name};
    return lock_scan_blocks(l, backend,
                            lock_about(l->arena, kind, backend->name, item->traits.name), subject,
                            item->offered);
}

static const struct error *admit(const struct locker *l, const struct locked_backend *backend,
                                 enum mcp_kind kind, struct candidate *item)
{
    const struct error *error;
    cJSON *entry;

    if (has_twin(backend->items[kind], item))
        error = UNSUPPORTED(l->arena, "the server lists more than one with this %s",
                            mcp_kinds[kind].key);
    else
        error = lock_entry_of(l, backend->config, kind, item, &entry);
    if (error && error_is(error, &error_unsupported)) {
        skip(l, kind, item, error->message);
        return NULL;
    }
    TRY(error);
    item->is_blocked = is_blocked(l, backend->config, kind, item);
    item->skipped = item->is_blocked ? "the scan blocks it" : NULL;
    item->entry = item->is_blocked ? NULL : entry;
    return NULL;
}

static const struct error *add_entries(const struct locker *l, const struct locked_backend *backend,
                                       enum mcp_kind kind)
{
    cJSON *entries = json_new_object(l->arena);

    for (struct candidate *item = backend->items[kind]; item->original_name; item++) {
        if (lock_is_wanted(l, kind, item))
            TRY(admit(l, backend, kind, item));
        json_add(l->arena, entries, J_VALUE(item->traits.name, item->entry));
    }
    if (kind == MCP_TOOL || json_count(entries))
        json_add(l->arena, backend->section, J_VALUE(mcp_kinds[kind].section, entries));
    return NULL;
}

static bool is_exposed(const struct config *config, const struct backend *backend)
{
    for (const struct endpoint *endpoint = config->endpoints; endpoint->name; endpoint++)
        if (endpoint_exposes(endpoint, backend))
            return true;
    return false;
}

static void add_instructions(const struct locker *l, const struct locked_backend *backend)
{
    const struct backend *config = backend->config;
    const cJSON *offered = backend->survey.instructions;
    const cJSON *entry;

    if (!offered || !config->upstream->shares_instructions || !is_exposed(l->config, config))
        return;
    entry = lock_entry_of_instructions(l, config, offered);
    if (entry &&
        !lock_scan_blocks(l, config, text_format(l->arena, "instructions %s", config->name),
                          (struct tool_name){.backend = config->name}, offered))
        json_add(l->arena, backend->section, J_VALUE("instructions", entry));
}

static void add_capabilities(struct arena *arena, const struct locked_backend *backend)
{
    const cJSON *offered = backend->survey.capabilities;
    cJSON *kept = json_new_object(arena);

    for (const char *const *name = LIST("logging", "completions"); *name; name++)
        if (json_kind(json_get(offered, *name)) == JSON_OBJECT)
            json_add(arena, kept, J_BOOL(*name, true));
    if (json_get_bool_or(json_get(offered, "resources"), "subscribe", false))
        json_add(arena, kept, J_BOOL("subscribe", true));
    if (json_count(kept))
        json_add(arena, backend->section, J_VALUE("capabilities", kept));
}

const struct error *lock_upstream_finish(const struct locker *l, struct locked_backend *backend)
{
    if (backend->is_kept)
        return NULL;
    json_add(l->arena, backend->section, J_VALUE("oauth", backend->oauth));
    lock_warn_of_unseen_pins(l, backend);
    add_capabilities(l->arena, backend);
    add_instructions(l, backend);
    for (int kind = 0; kind < MCP_KIND_COUNT; kind++)
        TRY(add_entries(l, backend, (enum mcp_kind)kind));
    return error_if_arena_failed(l->arena);
}
