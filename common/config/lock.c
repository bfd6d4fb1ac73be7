#include "common/config/lock.h"

#include "common/base/env.h"
#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/config/lock_signature.h"

#define READING_MEMORY (8 * LOCK_MAX_BYTES)

const struct error *lock_path(const struct config *config, const char **out)
{
    struct arena *arena = config->document.arena;

    return env_text(arena, "TENANTGATE_LOCK",
                    file_beside(arena, config->document.path, "tenantgate.lock"), out);
}

/* The text, and what reading it leaves behind, would otherwise stay for as long as the tree. */
static const struct error *parse_file(struct arena *arena, const char *path, cJSON **out)
{
    struct arena *scratch = arena_new(READING_MEMORY);
    const struct error *error;
    struct str text;

    if (!scratch)
        return &error_no_memory;
    error = file_read(scratch, path, LOCK_MAX_BYTES, &text);
    if (!error)
        error = json_parse_within(arena, utf8_without_bom(text), LOCK_JSON_LIMITS, out);
    else if (error_is(error, &error_setup))
        error = error_say(arena, &error_setup, "%s", error->message);
    arena_free(scratch);
    return error;
}

const struct error *lock_read(struct arena *arena, const char *path, const cJSON **out)
{
    cJSON *lock;

    TRY(parse_file(arena, path, &lock));
    if (json_get_int_or(lock, "version", 0) != LOCK_VERSION)
        return error_say(arena, &error_setup, "this release reads only version %d", LOCK_VERSION);
    *out = lock;
    return NULL;
}

const struct error *lock_refuse(struct arena *arena, const struct config *config,
                                const struct error *fault)
{
    const char *path;

    TRY(lock_path(config, &path));
    return error_say(arena, &error_setup,
                     "The lock %s cannot be used: %s. Run: tenantgate lock %s--config %s", path,
                     error_describe(arena, fault), list_length(config->lock_keys) ? "--sign " : "",
                     config->document.path);
}

const struct error *lock_load(struct arena *arena, const struct config *config, const cJSON **out)
{
    const struct error *fault;
    const char *config_hash;
    const char *path;

    TRY(lock_path(config, &path));
    TRY(lock_config_hash(config, &config_hash));
    fault = lock_read(arena, path, out);
    if (!fault)
        fault = lock_verify(arena, *out, config->lock_keys);
    if (!fault && !text_equal(json_get_text(*out, "config_hash"), config_hash))
        fault = error_say(arena, &error_setup,
                          "the config's backends or endpoints have changed since it was made");
    return fault ? lock_refuse(arena, config, fault) : NULL;
}

const cJSON *lock_entry(struct arena *arena, const cJSON *lock, const char *qualified_name)
{
    struct str name = str_of(qualified_name);
    const char *backend = str_copy(arena, str_cut(&name, '/'));

    return json_get(json_get(json_get(json_get(lock, "backends"), backend), "tools"), name.data);
}

struct tool_traits lock_traits(const char *backend, const cJSON *entry)
{
    return (struct tool_traits){
        .backend = backend,
        .name = json_get_text(json_get(entry, "definition"), "name"),
        .method = json_get_text(json_get(entry, "binding"), "method"),
        .risk = json_get_text(entry, "risk"),
        .tags = json_get(entry, "tags"),
    };
}

bool lock_any_selects(const struct tool_selector *selectors, struct tool_traits tool)
{
    for (; selectors && selectors->backend; selectors++)
        if (lock_selects(selectors, tool))
            return true;
    return false;
}

bool lock_lists(const struct endpoint *endpoint, struct tool_traits tool)
{
    return lock_any_selects(endpoint->tools, tool);
}

bool lock_selects(const struct tool_selector *selector, struct tool_traits tool)
{
    return text_equal(selector->backend->name, tool.backend) &&
           text_matches(tool.name, selector->name) &&
           (!selector->tag || json_has_text(tool.tags, selector->tag)) &&
           (!selector->method || text_equal_nocase(selector->method, tool.method)) &&
           (!selector->risk || text_equal(selector->risk, tool.risk));
}

/* A scheme may hold a plus or a hyphen, but no underscore. */
const char *lock_uri_prefix(struct arena *arena, const struct backend *backend)
{
    struct str stem = str_of(backend->prefix);

    while (stem.len && stem.data[stem.len - 1] == '_')
        stem.len--;
    return stem.len
               ? text_format(arena, "%s+", text_replace(arena, str_copy(arena, stem), "_", "-"))
               : "";
}
