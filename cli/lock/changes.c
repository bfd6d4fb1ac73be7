#include "cli/lock/changes.h"

#include <string.h>

#include "common/mcp/pins.h"

void details_add(struct details *details, enum effect effect, const char *format, ...)
{
    struct arena *arena = details->arena;
    const char *text;
    va_list args;

    va_start(args, format);
    text = text_vformat(arena, format, args);
    va_end(args);
    details->is_breaking = details->is_breaking || effect == BREAKING;
    json_add(
        arena, details->list,
        J_VALUE(NULL, JSON(arena, J_TEXT("text", text), J_BOOL("breaking", effect == BREAKING))));
}

bool lock_same(struct arena *arena, const cJSON *a, const cJSON *b)
{
    if (json_kind(a) != json_kind(b))
        return false;
    if (json_text(a))
        return text_equal(json_text(a), json_text(b));
    return !a || text_equal(json_print_comparable(arena, a), json_print_comparable(arena, b));
}

static bool differ_at(struct arena *arena, const cJSON *old, const cJSON *new, const char *path)
{
    return !lock_same(arena, json_at_path(arena, old, path), json_at_path(arena, new, path));
}

static int rank_of(const char *risk)
{
    return text_equal(risk, "read") ? 0 : text_equal(risk, "write") ? 1 : 2;
}

/* A raised risk shuts out read-only connections, or makes clients ask before each call. */
void lock_compare_risk(struct details *d, const cJSON *old, const cJSON *new)
{
    const char *was = json_get_text_or(old, "risk", "none");
    const char *is = json_get_text(new, "risk");

    if (!text_equal(was, is))
        details_add(d, rank_of(is) > rank_of(was) ? BREAKING : HARMLESS, "risk went from %s to %s",
                    was, is);
}

/* "owner" keeps "owner.login". */
static bool keeps(const cJSON *fields, const char *path)
{
    const cJSON *field;

    cJSON_ArrayForEach(field, fields) {
        const char *kept = json_text(field);

        if (kept && text_starts_with(path, kept) && strchr(".", path[strlen(kept)]))
            return true;
    }
    return !fields;
}

static void compare_result_fields(struct details *d, const cJSON *was, const cJSON *is)
{
    const cJSON *field;

    if (!was && is)
        details_add(d, BREAKING, "results now hold only %s",
                    list_join(d->arena, json_text_list(d->arena, is), ", "));
    if (was && !is)
        details_add(d, HARMLESS, "results now hold every field");
    cJSON_ArrayForEach(field, was)
        if (json_text(field) && !keeps(is, json_text(field)))
            details_add(d, BREAKING, "results no longer hold all of %s", json_text(field));
    cJSON_ArrayForEach(field, is)
        if (!keeps(was, json_text(field)))
            details_add(d, HARMLESS, "results now hold %s", json_text(field));
}

static const char *route_of(struct arena *arena, const cJSON *entry)
{
    const cJSON *binding = json_get(entry, "binding");

    return text_format(arena, "%s %s", json_get_text_or(binding, "method", ""),
                       json_get_text_or(binding, "path", ""));
}

/* It breaks no caller, but may be all that kept tenants apart. */
static void compare_binds(struct details *d, const cJSON *was, const cJSON *is)
{
    const cJSON *field;

    cJSON_ArrayForEach(field, was)
        if (json_text(field) && !json_has_text(is, json_text(field)))
            details_add(d, HARMLESS, "its request is no longer bound to %s", json_text(field));
}

/* Callers see none of this but the result's fields. */
static void compare_binding(struct details *d, const cJSON *old, const cJSON *new)
{
    const cJSON *was = json_get(old, "binding");
    const cJSON *is = json_get(new, "binding");
    cJSON *parts = json_new_array(d->arena);
    const cJSON *part;

    if (!text_equal(route_of(d->arena, old), route_of(d->arena, new)))
        details_add(d, HARMLESS, "calls %s, not %s", route_of(d->arena, new),
                    route_of(d->arena, old));
    compare_binds(d, json_get(was, "bound"), json_get(is, "bound"));
    compare_result_fields(d, json_get(was, "result_fields"), json_get(is, "result_fields"));
    cJSON_ArrayForEach(part, is)
        if (!list_contains(LIST("method", "path", "result_fields"), part->string) &&
            !lock_same(d->arena, json_get(was, part->string), part))
            json_add(d->arena, parts, J_TEXT(NULL, part->string));
    cJSON_ArrayForEach(part, was)
        if (!text_equal(part->string, "result_fields") && !json_get(is, str_of(part->string).data))
            json_add(d->arena, parts, J_TEXT(NULL, part->string));
    if (json_count(parts))
        details_add(d, HARMLESS, "its request changed: %s",
                    list_join(d->arena, json_text_list(d->arena, parts), ", "));
}

static void compare_tools(struct details *d, const cJSON *old, const cJSON *new)
{
    static const struct {
        const char *path, *name;
    } labels[] = {
        {"definition.title", "title"},
        {"definition.description", "description"},
        {"definition.annotations.destructiveHint", "destructiveHint"},
        {"definition.annotations.idempotentHint", "idempotentHint"},
        {"tags", "tags"},
    };
    static const char schema[] = "definition.inputSchema";
    struct arena *arena = d->arena;

    lock_compare_risk(d, old, new);
    if (differ_at(arena, old, new, schema))
        lock_compare_arguments(d, json_at_path(arena, old, schema),
                               json_at_path(arena, new, schema));
    compare_binding(d, old, new);
    if (json_get(old, "job") && !json_get(new, "job"))
        details_add(d, BREAKING, "no longer runs as a task");
    else if (differ_at(arena, old, new, "job"))
        details_add(d, HARMLESS, "its job changed");
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (differ_at(arena, old, new, labels[i].path))
            details_add(d, HARMLESS, "its %s changed", labels[i].name);
}

struct comparison {
    struct arena *arena;
    const cJSON *old;
    const cJSON *new;
    cJSON *changes;
};

static struct details new_details(const struct comparison *c)
{
    return (struct details){.arena = c->arena, .list = json_new_array(c->arena)};
}

static void add_change(const struct comparison *c, const char *about, const char *change,
                       const struct details *d)
{
    json_add(c->arena, c->changes,
             J_VALUE(NULL, JSON(c->arena, J_TEXT("about", about), J_TEXT("change", change),
                                J_BOOL("breaking", d->is_breaking || text_equal(change, "removed")),
                                J_VALUE("details", d->list))));
}

/* Maps "backend/tool" to its entry, for the APIs. */
static const cJSON *all_tools(struct arena *arena, const cJSON *lock)
{
    const cJSON *backends = json_get(lock, "backends");
    cJSON *all = json_new_object(arena);
    const cJSON *backend;

    cJSON_ArrayForEach(backend, backends) {
        const cJSON *tools = json_get(backend, "tools");
        const cJSON *tool;

        cJSON_ArrayForEach(tool, tools)
            if (backend->string && tool->string && !lock_is_upstream(backend))
                json_add(arena, all,
                         J_VALUE(text_format(arena, "%s/%s", backend->string, tool->string), tool));
    }
    return all;
}

static bool has_route_of(const cJSON *entry, const cJSON *other)
{
    const cJSON *a = json_get(entry, "binding");
    const cJSON *b = json_get(other, "binding");

    return text_equal(json_get_text(a, "path"), json_get_text(b, "path")) &&
           text_equal(json_get_text(a, "method"), json_get_text(b, "method"));
}

static void add_removal(const struct comparison *c, const cJSON *removed, const cJSON *added_tools)
{
    struct details d = new_details(c);
    const cJSON *added;

    cJSON_ArrayForEach(added, added_tools)
        if (has_route_of(added, removed))
            details_add(&d, BREAKING, "its operation is now %s", added->string);
    add_change(c, removed->string, "removed", &d);
}

static void add_difference(const struct comparison *c, const cJSON *old, const cJSON *new)
{
    struct details d = new_details(c);

    compare_tools(&d, old, new);
    if (!json_count(d.list))
        details_add(&d, HARMLESS, "its entry is written differently");
    add_change(c, new->string, "changed", &d);
}

static void add_tool_changes(const struct comparison *c)
{
    const cJSON *old_tools = all_tools(c->arena, c->old);
    const cJSON *new_tools = all_tools(c->arena, c->new);
    cJSON *added_tools = json_new_object(c->arena);
    const cJSON *tool;

    cJSON_ArrayForEach(tool, new_tools) {
        const cJSON *old = json_get(old_tools, tool->string);

        if (!old)
            json_add(c->arena, added_tools, J_VALUE(tool->string, tool));
        else if (!lock_same(c->arena, old, tool))
            add_difference(c, old, tool);
    }
    cJSON_ArrayForEach(tool, old_tools)
        if (!json_get(new_tools, tool->string))
            add_removal(c, tool, added_tools);
    cJSON_ArrayForEach(tool, added_tools) {
        struct details d = new_details(c);

        details_add(&d, HARMLESS, "%s, %s", route_of(c->arena, tool), json_get_text(tool, "risk"));
        add_change(c, tool->string, "added", &d);
    }
}

static bool holds(struct arena *arena, const cJSON *lock, enum mcp_kind kind,
                  const cJSON *qualified)
{
    struct str key = str_of(json_text(qualified));
    const cJSON *backend =
        json_get(json_get(lock, "backends"), str_copy(arena, str_cut(&key, '/')));

    return json_get(json_get(backend, mcp_kinds[kind].section), key.data) != NULL;
}

/* What is in only one of the locks has had its own line. */
static void compare_lists(const struct comparison *c, struct details *d, enum mcp_kind kind,
                          const cJSON *old, const cJSON *new)
{
    const char *noun = kind == MCP_TOOL ? "" : text_format(c->arena, "%s ", mcp_kinds[kind].noun);
    const cJSON *was = json_get(old, mcp_kinds[kind].section);
    const cJSON *is = json_get(new, mcp_kinds[kind].section);
    const cJSON *name;

    cJSON_ArrayForEach(name, was)
        if (!json_has_text(is, json_text(name)) && holds(c->arena, c->new, kind, name))
            details_add(d, BREAKING, "no longer exposes %s%s", noun, json_text(name));
    cJSON_ArrayForEach(name, is)
        if (!json_has_text(was, json_text(name)) && holds(c->arena, c->old, kind, name))
            details_add(d, HARMLESS, "now exposes %s%s", noun, json_text(name));
}

static void add_endpoint_change(const struct comparison *c, const char *name, const cJSON *old,
                                const cJSON *new)
{
    const char *about = text_format(c->arena, "endpoint %s", name);
    struct details d = new_details(c);

    if (!old || !new) {
        add_change(c, about, old ? "removed" : "added", &d);
        return;
    }
    for (int kind = 0; kind < MCP_KIND_COUNT; kind++)
        compare_lists(c, &d, (enum mcp_kind)kind, old, new);
    if (json_count(d.list))
        add_change(c, about, "changed", &d);
}

const cJSON *lock_changes(struct arena *arena, const cJSON *old, const cJSON *new)
{
    struct comparison c = {arena, old, new, json_new_array(arena)};
    const cJSON *old_endpoints = json_get(old, "endpoints");
    const cJSON *new_endpoints = json_get(new, "endpoints");
    const cJSON *endpoint;

    cJSON_ArrayForEach(endpoint, new_endpoints)
        add_endpoint_change(&c, endpoint->string, json_get(old_endpoints, endpoint->string),
                            endpoint);
    cJSON_ArrayForEach(endpoint, old_endpoints)
        if (endpoint->string && !json_get(new_endpoints, endpoint->string))
            add_endpoint_change(&c, endpoint->string, endpoint, NULL);
    add_tool_changes(&c);
    lock_compare_upstreams(arena, old, new, c.changes);
    return c.changes;
}
