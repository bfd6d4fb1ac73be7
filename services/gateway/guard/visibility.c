#include "services/gateway/guard/visibility.h"

#include "common/config/hooks.h"
#include "services/gateway/guard/controls.h"
#include "services/gateway/guard/hooks.h"
#include "services/gateway/guard/marks.h"
#include "services/gateway/guard/rules.h"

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

static const struct error *look_at_all(struct viewer *viewer, bool **out)
{
    const struct call *call = viewer->call;
    size_t count;
    const struct tool *tools =
        catalog_tools(gateway_of(call->req)->catalog, call->caller->endpoint, &count);
    bool *visible = ARENA_ARRAY(call->arena, bool, count);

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
    return look_at_all(&viewer, out);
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

const struct error *visibility_find(struct call *call, const char *name, const struct tool **out)
{
    const struct tool *tool =
        catalog_find(gateway_of(call->req)->catalog, call->caller->endpoint, name);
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
    TRY(look_at_all(&viewer, &visible));
    return error;
}

static int64_t within(int64_t ms, int seconds)
{
    return ms < (int64_t)seconds * 1000 ? ms : (int64_t)seconds * 1000;
}

/* Of a condition on "the tool's own" profile, that is the shortest among the endpoint's. */
static int64_t within_profiles(int64_t ms, const struct endpoint *endpoint,
                               const struct condition *condition)
{
    const struct backend *named =
        condition->field.kind == FIELD_PROFILE ? condition->backend : endpoint->picker.backend;

    if (named)
        return within(ms, named->profile.cache_seconds);
    for (const struct tool_selector *tools = endpoint->tools; tools->backend; tools++)
        if (tools->backend->profile.path)
            ms = within(ms, tools->backend->profile.cache_seconds);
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
                ms = within_profiles(ms, endpoint, c);
    }
    for (const struct hook *hook = hooks->items; hook < hooks->items + hooks->count; hook++)
        if (hook_runs_at(hook, HOOK_ACCESS, endpoint))
            ms = within(ms, hook->cache_seconds);
    return ms;
}
