#include "cli/lock/settings.h"

#include <string.h>

static bool is_pattern(const cJSON *entry)
{
    return strchr(entry->string, '*') != NULL;
}

/* A rule such as "*_archive" must not miss a tool whose name had to lose that word. */
static bool applies(const cJSON *entry, const char *name, const char *full_name)
{
    return text_matches(name, entry->string) ||
           (is_pattern(entry) && text_matches(full_name, entry->string));
}

static const cJSON *marked_optional(struct arena *arena, const cJSON *argument)
{
    /* The schema allows an argument just one setting. */
    return JSON(arena, J_VALUE(argument->child->string, argument->child), J_BOOL("optional", true));
}

static void merge(struct arena *arena, const cJSON *entry, cJSON *settings, cJSON *arguments)
{
    const cJSON *written = json_get(entry, "arguments");
    const cJSON *member;

    cJSON_ArrayForEach(member, entry)
        if (member != written)
            json_set(arena, settings, J_VALUE(member->string, member));
    cJSON_ArrayForEach(member, written)
        json_set(
            arena, arguments,
            J_VALUE(member->string, is_pattern(entry) ? marked_optional(arena, member) : member));
}

cJSON *lock_settings_for(struct arena *arena, const cJSON *written, const char *name,
                         const char *full_name)
{
    cJSON *settings = json_new_object(arena);
    cJSON *arguments = json_new_object(arena);
    const cJSON *entry;

    cJSON_ArrayForEach(entry, written)
        if (is_pattern(entry) && applies(entry, name, full_name))
            merge(arena, entry, settings, arguments);
    merge(arena, json_get(written, name), settings, arguments);
    if (json_count(arguments))
        json_add(arena, settings, J_VALUE("arguments", arguments));
    return settings;
}

const cJSON *lock_settings_origin(const struct locked_backend *backend,
                                  const struct candidate *tool)
{
    const cJSON *written = json_get(backend->written, "tools");
    const cJSON *origin = backend->written;
    const cJSON *entry;

    cJSON_ArrayForEach(entry, written) {
        bool is_for_compiler = json_get(entry, "arguments") || json_get(entry, "result_fields") ||
                               json_get(entry, "paging");

        if (!is_for_compiler || !applies(entry, tool->original_name, tool->full_name))
            continue;
        if (!is_pattern(entry))
            return entry;
        origin = entry;
    }
    return origin;
}

static const struct candidate *first_match(const struct locked_backend *backend, const cJSON *entry)
{
    for (const struct candidate *tool = backend->tools; tool->original_name; tool++)
        if (applies(entry, tool->original_name, tool->full_name))
            return tool;
    return NULL;
}

static const struct error *check_pattern(const struct locker *l,
                                         const struct locked_backend *backend, const cJSON *entry)
{
    for (const char *const *key = LIST("job", "name"); *key; key++)
        if (json_get(entry, *key))
            return LOCK_FAIL(l, entry, "a %s belongs to one tool; write its name in place of %s",
                             *key, entry->string);
    /* No error, since a rule such as "*_delete" may be there for operations yet to come. */
    if (!first_match(backend, entry))
        lock_warn(l, text_format(l->arena, "backend %s", backend->config->name),
                  "the settings for %s apply to no tool", entry->string);
    return NULL;
}

static const struct error *check_new_name(const struct locker *l,
                                          const struct locked_backend *backend,
                                          const struct candidate *renamed, const cJSON *at)
{
    for (const struct candidate *other = backend->tools; other->original_name; other++)
        if (other != renamed && text_equal(other->traits.name, renamed->traits.name))
            return LOCK_FAIL(
                l, at, "%s is already the name of %s; choose another", renamed->traits.name,
                other->operation ? text_format(l->arena, "%s %s", other->operation->method,
                                               other->operation->path)
                                 : other->original_name);
    return NULL;
}

/* A mistyped name would silently leave a tool at a lower risk than its operator meant. */
static const struct error *check_name(const struct locker *l, const struct locked_backend *backend,
                                      const cJSON *entry)
{
    const struct candidate *tool = first_match(backend, entry);
    const struct candidate *renamed = lock_find_tool(backend, entry->string);

    if (!tool && renamed)
        return LOCK_FAIL(l, entry, "settings go by a tool's original name; move these under %s",
                         renamed->original_name);
    if (!tool)
        return LOCK_FAIL(l, entry,
                         "the backend %s has no tool named %s; correct the name, with any prefix",
                         backend->config->name, entry->string);
    return json_get(entry, "name") ? check_new_name(l, backend, tool, json_get(entry, "name"))
                                   : NULL;
}

/* A reference that could not be followed, or that is named like a secret, is still an object, and
 * would be sent as one. */
static const struct error *check_references(const struct locker *l, const cJSON *value)
{
    const cJSON *part;
    const char *text;

    if (config_is_reference(value)) {
        TRY(config_document_text(&l->config->document, value, &text));
        return LOCK_FAIL(l, value,
                         "a fixed argument is written in the lock, so it cannot hold a secret");
    }
    cJSON_ArrayForEach(part, value)
        TRY(check_references(l, part));
    return NULL;
}

const struct error *lock_settings_check(const struct locker *l,
                                        const struct locked_backend *backend)
{
    const cJSON *written = json_get(backend->written, "tools");
    const cJSON *entry;

    cJSON_ArrayForEach(entry, written) {
        TRY(is_pattern(entry) ? check_pattern(l, backend, entry) : check_name(l, backend, entry));
        TRY(check_references(l, json_get(entry, "arguments")));
    }
    return NULL;
}

static bool is_used(const struct locked_backend *backend, const cJSON *entry, const char *argument)
{
    for (const struct candidate *tool = backend->tools; tool->original_name; tool++)
        if (json_has_text(tool->arguments_set, argument) &&
            applies(entry, tool->original_name, tool->full_name))
            return true;
    return false;
}

void lock_settings_warn_of_unused(const struct locker *l, const struct locked_backend *backend)
{
    const cJSON *written = json_get(backend->written, "tools");
    const cJSON *entry;

    cJSON_ArrayForEach(entry, written) {
        const cJSON *arguments = json_get(entry, "arguments");
        const cJSON *argument;

        if (!is_pattern(entry) || !first_match(backend, entry))
            continue;
        cJSON_ArrayForEach(argument, arguments)
            if (!is_used(backend, entry, argument->string))
                lock_warn(l, text_format(l->arena, "backend %s", backend->config->name),
                          "no exposed tool that matches %s has the argument %s", entry->string,
                          argument->string);
    }
}
