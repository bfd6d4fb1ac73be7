#include "services/gateway/guard/visibility.h"

#include "common/config/hooks.h"
#include "services/gateway/guard/controls.h"
#include "services/gateway/guard/hooks.h"
#include "services/gateway/guard/marks.h"
#include "services/gateway/guard/rules.h"
#include "services/gateway/upstream/drift.h"

struct viewer {
    struct call *call;
    bool only_reads;
    struct rule_facts facts;
    const struct error *hook_error; /* a hook that is down is not waited for twice */
};

struct sight {
    bool is_visible;
    const struct rule *rule; /* that decided; may be NULL */
};

bool visibility_only_reads(const struct call *call)
{
    return call->caller->chose_read_only || controls_only_read(call->req, call->caller);
}

static const struct error *open_viewer(struct call *call, struct viewer *out)
{
    *out = (struct viewer){.call = call, .only_reads = visibility_only_reads(call)};
    return rules_facts_of(call, RULES_SHOW_OR_HIDE, &out->facts);
}

static const struct error *ask_rules(const struct viewer *viewer, const struct tool *tool,
                                     struct sight *out)
{
    struct ruling ruling;

    *out = (struct sight){0};
    if (tool->writes && viewer->only_reads)
        return NULL;
    TRY(rules_decide(config_of(viewer->call->req)->rules, RULES_SHOW_OR_HIDE, &viewer->facts,
                     rules_view_of(tool), &ruling));
    *out = (struct sight){!ruling.refuses, ruling.rule};
    return NULL;
}

static const struct error *ask_hooks(struct viewer *viewer, const struct tool *tools, size_t count,
                                     bool *visible)
{
    if (!viewer->hook_error)
        viewer->hook_error = hooks_filter(viewer->call, tools, count, visible);
    return viewer->hook_error;
}

static const struct error *look_at(struct viewer *viewer, const struct tool *tool,
                                   struct sight *out)
{
    TRY(ask_rules(viewer, tool, out));
    return ask_hooks(viewer, tool, 1, &out->is_visible);
}

static const struct tool *tools_of(const struct call *call, size_t *count)
{
    return catalog_tools(gateway_of(call->req)->catalog, call->caller->endpoint, count);
}

static const struct tool *items_of(const struct call *call, size_t *count)
{
    const struct tool *all =
        catalog_entries(gateway_of(call->req)->catalog, call->caller->endpoint, count);
    size_t tools;

    tools_of(call, &tools);
    *count -= tools;
    return all + tools;
}

typedef const struct tool *listing(const struct call *call, size_t *count);

static const struct error *look_at_all(struct viewer *viewer, listing *list, bool **out)
{
    size_t count;
    const struct tool *tools = list(viewer->call, &count);
    bool *visible = ARENA_ARRAY(viewer->call->arena, bool, count);

    if (!visible)
        return &error_no_memory;
    for (size_t i = 0; i < count; i++) {
        struct sight sight;

        TRY(ask_rules(viewer, &tools[i], &sight));
        visible[i] = sight.is_visible;
    }
    *out = visible;
    return ask_hooks(viewer, tools, count, visible);
}

const struct error *visibility_list(struct call *call, bool **out)
{
    struct viewer viewer;

    TRY(open_viewer(call, &viewer));
    return look_at_all(&viewer, tools_of, out);
}

const struct error *visibility_list_offered(struct call *call, bool **out)
{
    size_t count;
    const struct tool *tools = tools_of(call, &count);

    TRY(visibility_list(call, out));
    for (size_t i = 0; i < count; i++)
        (*out)[i] = (*out)[i] && !drift_hides(gateway_of(call->req), &tools[i]);
    return NULL;
}

const struct error *visibility_list_items(struct call *call, struct item_sight *out)
{
    struct viewer viewer;

    out->items = items_of(call, &out->count);
    TRY(open_viewer(call, &viewer));
    return look_at_all(&viewer, items_of, &out->visible);
}

const struct error *visibility_of(struct call *call, const struct tool *tool, bool *out)
{
    struct viewer viewer;
    struct sight sight = {0};

    *out = false;
    if (!tool)
        return NULL;
    TRY(open_viewer(call, &viewer));
    TRY(look_at(&viewer, tool, &sight));
    *out = sight.is_visible;
    return NULL;
}

static void mark_hidden(const struct viewer *viewer, const struct tool *tool, struct sight sight)
{
    if (tool->writes && viewer->only_reads)
        mark(viewer->call, "permissions", "hidden", "read_only");
    else if (sight.rule && sight.rule->refuses)
        mark(viewer->call, "rules", "hidden", sight.rule->name);
    else
        mark(viewer->call, "hooks", "hidden", NULL);
}

static const struct error *confirm(struct call *call, listing *list, const struct tool *tool,
                                   const struct tool **out)
{
    const struct error *error = NULL;
    struct sight sight = {0};
    struct viewer viewer;
    bool *visible;

    *out = NULL;
    TRY(open_viewer(call, &viewer));
    if (tool)
        error = look_at(&viewer, tool, &sight);
    if (!error && sight.is_visible) {
        *out = tool;
        return NULL;
    }
    if (tool && !error)
        mark_hidden(&viewer, tool, sight);
    /* Every other name now needs all that the list needs, and so fails exactly as the list does. */
    TRY(look_at_all(&viewer, list, &visible));
    return error;
}

const struct error *visibility_find(struct call *call, const char *name, const struct tool **out)
{
    size_t count;
    const struct tool *tools = tools_of(call, &count);

    return confirm(call, tools_of, catalog_find_among(tools, count, name), out);
}

const struct error *visibility_confirm_item(struct call *call, const struct tool *item,
                                            const struct tool **out)
{
    return confirm(call, items_of, item, out);
}

static int64_t within(int64_t ms, int seconds)
{
    return ms < (int64_t)seconds * 1000 ? ms : (int64_t)seconds * 1000;
}

/* Of a condition on "the tool's own" profile, that is the shortest among the endpoint's. */
static int64_t within_profiles(int64_t ms, const struct config *config,
                               const struct endpoint *endpoint, const struct condition *condition)
{
    const struct backend *named =
        condition->field.kind == FIELD_PROFILE ? condition->backend : endpoint->picker.backend;

    if (named)
        return within(ms, named->profile.cache_seconds);
    for (const struct backend *backend = config->backends; backend->name; backend++)
        if (backend->profile.path && endpoint_exposes(endpoint, backend))
            ms = within(ms, backend->profile.cache_seconds);
    return ms;
}

int64_t visibility_lifetime_ms(const struct call *call, int64_t longest_ms)
{
    const struct config *config = config_of(call->req);
    const struct endpoint *endpoint = call->caller->endpoint;
    const struct hooks *hooks = config->hooks;
    int64_t ms = longest_ms;

    for (const struct rule *rule = config->rules->list; rule->name; rule++) {
        if (rule->question != RULES_SHOW_OR_HIDE || !rule_covers_endpoint(rule, endpoint))
            continue;
        for (const struct condition *c = rule->conditions; c->written; c++)
            if (field_needs_profile(c->field))
                ms = within_profiles(ms, config, endpoint, c);
    }
    for (const struct hook *hook = hooks->items; hook < hooks->items + hooks->count; hook++)
        if (hook_runs_at(hook, HOOK_ACCESS, endpoint))
            ms = within(ms, hook->cache_seconds);
    return ms;
}
