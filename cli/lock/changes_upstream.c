/* What differs between two locks in the sections of MCP servers. A third party wrote this text and
 * a model will follow it, so each change carries the text itself, whole. */
#include <string.h>

#include "cli/lock/changes.h"
#include "cli/lock/locker.h"
#include "common/config/lock_items.h"

struct subject {
    const char *about;
    const char *kind;
    const cJSON *old; /* either may be NULL */
    const cJSON *new;
};

static const char *spelled(struct arena *arena, const cJSON *value)
{
    return !value || json_text(value) ? json_text(value) : json_print(arena, value);
}

static void add_texts(struct details *d, const char *path, const cJSON *old, const cJSON *new)
{
    struct arena *arena = d->arena;
    const char *was = spelled(arena, old);
    const char *is = spelled(arena, new);
    bool look_alike = text_equal(was, is); /* such as 1 and "1" */

    json_add(arena, d->list,
             J_VALUE(NULL, JSON(arena, J_TEXT("text", path), J_BOOL("breaking", false),
                                J_TEXT("old", look_alike ? json_print(arena, old) : was),
                                J_TEXT("new", look_alike ? json_print(arena, new) : is))));
}

static const char *path_to(struct arena *arena, const char *path, const char *key)
{
    return text_format(arena, "%s%s%s", path, *path ? "." : "", key);
}

static void compare_values(struct details *d, const char *path, const cJSON *old, const cJSON *new);

static void compare_members(struct details *d, const char *path, const cJSON *old, const cJSON *new)
{
    const cJSON *member;

    cJSON_ArrayForEach(member, new)
        compare_values(d, path_to(d->arena, path, member->string), json_get(old, member->string),
                       member);
    cJSON_ArrayForEach(member, old)
        if (member->string && !json_get(new, member->string))
            add_texts(d, path_to(d->arena, path, member->string), member, NULL);
}

static void compare_items(struct details *d, const char *path, const cJSON *old, const cJSON *new)
{
    size_t index = 0;

    for (const cJSON *was = old->child, *is = new->child; was &&is; was = was->next, is = is->next)
        compare_values(d, text_format(d->arena, "%s[%zu]", path, index++), was, is);
}

static void compare_values(struct details *d, const char *path, const cJSON *old, const cJSON *new)
{
    if (cJSON_IsObject(old) && cJSON_IsObject(new))
        compare_members(d, path, old, new);
    else if (cJSON_IsArray(old) && cJSON_IsArray(new) && json_count(old) == json_count(new))
        compare_items(d, path, old, new);
    else if (!lock_same(d->arena, old, new))
        add_texts(d, path, old, new);
}

/* A prompt's arguments are judged as a tool's are. */
static const cJSON *arguments_of(struct arena *arena, const cJSON *entry)
{
    const cJSON *schema = json_get(json_get(entry, "definition"), "inputSchema");

    return schema ? schema : lock_item_schema(arena, entry);
}

static void add_breaking_arguments(struct details *d, const cJSON *old, const cJSON *new)
{
    struct details all = {.arena = d->arena, .list = json_new_array(d->arena)};
    const cJSON *detail;

    lock_compare_arguments(&all, arguments_of(d->arena, old), arguments_of(d->arena, new));
    cJSON_ArrayForEach(detail, all.list)
        if (json_get_bool_or(detail, "breaking", false))
            details_add(d, BREAKING, "%s", json_get_text(detail, "text"));
}

static void compare_entries(struct details *d, const cJSON *old, const cJSON *new)
{
    const char *const *routing = LIST("name", "parameters");

    lock_compare_risk(d, old, new);
    add_breaking_arguments(d, old, new);
    compare_members(d, "", json_get(old, "definition"), json_get(new, "definition"));
    compare_members(d, "binding", json_pick(d->arena, json_get(old, "binding"), routing),
                    json_pick(d->arena, json_get(new, "binding"), routing));
    if (!json_count(d->list))
        details_add(d, HARMLESS, "it changed only in a part that clients are not given");
}

static bool is_in_heading(const char *about, const cJSON *key)
{
    const char *slash = strchr(about, '/');

    return slash && text_equal(slash + 1, json_text(key));
}

static void describe_entry(struct details *d, const char *about, const cJSON *entry)
{
    const cJSON *definition = json_get(entry, "definition");
    const cJSON *member;

    if (json_get(definition, "inputSchema"))
        details_add(d, HARMLESS, "its risk is %s", json_get_text_or(entry, "risk", "none"));
    /* The heading has the key, unless that is long, and annotations repeat the title and risk. */
    cJSON_ArrayForEach(member, definition)
        if ((member != definition->child || !is_in_heading(about, member)) &&
            !text_equal(member->string, "annotations"))
            add_texts(d, member->string, NULL, member);
}

static void add_change(struct arena *arena, cJSON *changes, struct subject s)
{
    bool is_entry = !list_contains(LIST("oauth", "capabilities"), s.kind);
    bool is_called = is_entry && !text_equal(s.kind, "instructions");
    struct details d = {.arena = arena, .list = json_new_array(arena)};
    const char *change = s.old ? "changed" : "added";

    if (lock_same(arena, s.old, s.new))
        return;
    if (!is_entry)
        compare_members(&d, "", s.old, s.new);
    else if (s.old && s.new)
        compare_entries(&d, s.old, s.new);
    else if (s.new)
        describe_entry(&d, s.about, s.new);
    json_add(arena, changes,
             J_VALUE(NULL, JSON(arena, J_TEXT("about", s.about), J_TEXT("kind", s.kind),
                                J_TEXT("change", s.new ? change : "removed"),
                                J_BOOL("breaking", d.is_breaking || (is_called && !s.new)),
                                J_VALUE("details", d.list))));
}

static void compare_kind(struct arena *arena, cJSON *changes, const char *backend,
                         enum mcp_kind kind, const cJSON *old, const cJSON *new)
{
    const char *noun = mcp_kinds[kind].noun;
    const cJSON *entry;

    cJSON_ArrayForEach(entry, new)
        add_change(arena, changes,
                   (struct subject){lock_about(arena, kind, backend, entry->string), noun,
                                    json_get(old, entry->string), entry});
    cJSON_ArrayForEach(entry, old)
        if (entry->string && !json_get(new, entry->string))
            add_change(arena, changes,
                       (struct subject){lock_about(arena, kind, backend, entry->string), noun,
                                        entry, NULL});
}

static void compare_sections(struct arena *arena, cJSON *changes, const char *backend,
                             const cJSON *old, const cJSON *new)
{
    old = lock_is_upstream(old) ? old : NULL;
    new = lock_is_upstream(new) ? new : NULL;
    for (const char *const *part = LIST("oauth", "capabilities", "instructions"); *part; part++)
        add_change(arena, changes,
                   (struct subject){text_format(arena, "%s %s", *part, backend), *part,
                                    json_get(old, *part), json_get(new, *part)});
    for (int kind = 0; kind < MCP_KIND_COUNT; kind++)
        compare_kind(arena, changes, backend, (enum mcp_kind)kind,
                     json_get(old, mcp_kinds[kind].section),
                     json_get(new, mcp_kinds[kind].section));
}

bool lock_is_upstream(const cJSON *section)
{
    return json_get(section, "config_hash") != NULL;
}

void lock_compare_upstreams(struct arena *arena, const cJSON *old, const cJSON *new, cJSON *changes)
{
    const cJSON *was = json_get(old, "backends");
    const cJSON *is = json_get(new, "backends");
    const cJSON *section;

    cJSON_ArrayForEach(section, is)
        compare_sections(arena, changes, section->string, json_get(was, section->string), section);
    cJSON_ArrayForEach(section, was)
        if (section->string && !json_get(is, section->string))
            compare_sections(arena, changes, section->string, section, NULL);
}
