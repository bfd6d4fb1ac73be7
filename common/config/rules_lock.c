#include "common/config/rules_lock.h"

#include <string.h>

#include "common/config/lock_items.h"
#include "common/config/rules_match.h"

/* A tool or an item that an endpoint exposes. */
struct offer {
    const struct endpoint *endpoint;
    struct ruled_tool tool;
    const struct rule *last[RULES_QUESTION_COUNT]; /* so far, one that always decides it */
};

struct checker {
    struct arena *arena;
    const struct config *config;
    struct offer *offers; /* ends with a NULL endpoint */
};

#define FAIL(checker, at, ...) config_document_error(&(checker)->config->document, at, __VA_ARGS__)

static bool covers(const struct rule *rule, const struct offer *offer)
{
    return rule_covers_endpoint(rule, offer->endpoint) &&
           rule_covers_tool(rule, offer->tool.traits);
}

static size_t count_tools(const struct ruled_tool *tools)
{
    size_t count = 0;

    while (tools && tools[count].entry)
        count++;
    return count;
}

static struct offer *list_offers(struct arena *arena, const struct config *config,
                                 const cJSON *lock)
{
    size_t endpoints = json_count(json_get(config->document.root, "endpoints"));
    const struct ruled_tool **lists = ARENA_ARRAY(arena, const struct ruled_tool *, endpoints);
    struct offer *offers;
    size_t count = 0;

    if (!lists)
        return NULL;
    for (size_t i = 0; i < endpoints; i++) {
        lists[i] = rules_tools_on(config, lock, &config->endpoints[i]);
        count += count_tools(lists[i]);
    }
    offers = ARENA_ARRAY(arena, struct offer, count + 1);
    count = 0;
    for (size_t i = 0; offers && i < endpoints; i++)
        for (const struct ruled_tool *tool = lists[i]; tool && tool->entry; tool++)
            offers[count++] = (struct offer){.endpoint = &config->endpoints[i], .tool = *tool};
    return offers;
}

static const struct error *check_selector(const struct checker *c, const struct rule *rule,
                                          const struct tool_selector *selector)
{
    for (const struct offer *offer = c->offers; offer->endpoint; offer++)
        if (rule_covers_endpoint(rule, offer->endpoint) &&
            lock_selects(selector, offer->tool.traits))
            return NULL;
    return FAIL(c, selector->written,
                "this selects no tool on the endpoints of the rule %s; correct it, or remove it",
                rule->name);
}

static const struct error *check_reached(const struct checker *c, const struct rule *rule)
{
    const struct rule *obstacle = NULL;
    bool is_reached = false;

    for (struct offer *offer = c->offers; offer->endpoint; offer++) {
        const struct rule **last = &offer->last[rule->question];

        if (!covers(rule, offer))
            continue;
        obstacle = *last ? *last : obstacle;
        is_reached = is_reached || !*last;
        if (!*last && !rule->conditions->written)
            *last = rule;
    }
    if (is_reached || !obstacle)
        return NULL;
    return FAIL(c, rule->written, "the rule %s is never reached; move it above %s", rule->name,
                obstacle->name);
}

static bool has_type(const cJSON *schema, const char *type)
{
    const cJSON *types = json_get(schema, "type");

    return !types || text_equal(json_text(types), type) || json_has_text(types, type);
}

static bool may_be_like(const cJSON *schema, const cJSON *value)
{
    if (json_kind(value) == JSON_NUMBER)
        return has_type(schema, "number") || has_type(schema, "integer");
    return has_type(schema, cJSON_IsBool(value) ? "boolean" : "string");
}

/* Follows the plain keywords alone. Where they say nothing, anything may be there. */
static bool may_lead_on(struct arena *arena, const cJSON **schema, struct str name)
{
    const cJSON *properties = json_get(*schema, "properties");
    const cJSON *outer = *schema;
    int64_t index;

    if (str_is(name, "*") || (str_to_int(name, INT32_MAX, &index) && has_type(outer, "array"))) {
        *schema = json_get(outer, "items");
        return has_type(outer, "array");
    }
    *schema = json_get(properties, str_copy(arena, name));
    return has_type(outer, "object") &&
           (*schema || !properties || json_get(outer, "anyOf") || json_get(outer, "oneOf") ||
            json_get(outer, "allOf") || json_get(outer, "patternProperties") ||
            (json_get(outer, "additionalProperties") &&
             !cJSON_IsFalse(json_get(outer, "additionalProperties"))));
}

static bool has_argument(struct arena *arena, const cJSON *entry, const char *path,
                         const cJSON **schema)
{
    const cJSON *input = json_get(json_get(entry, "definition"), "inputSchema");
    const char *name = rules_argument_name(entry, path);
    struct str rest = str_of(path + str_of(name).len);

    if (!name)
        return false;
    *schema =
        json_get(json_get(input ? input : lock_item_schema(arena, entry), "properties"), name);
    for (str_cut(&rest, '.'); rest.len;)
        if (!may_lead_on(arena, schema, str_cut(&rest, '.')))
            return false;
    return true;
}

static bool may_compare(const struct condition *condition, const cJSON *schema)
{
    const cJSON *value = condition->value;

    if (condition->comparison == COMPARE_EXISTS)
        return true;
    if (condition->comparison != COMPARE_CONTAINS)
        return may_be_like(schema, cJSON_IsArray(value) ? value->child : value);
    return (has_type(schema, "array") && may_be_like(json_get(schema, "items"), value)) ||
           (strchr(condition->field.name, '*') && may_be_like(schema, value));
}

static const struct error *check_argument(const struct checker *c, const struct rule *rule,
                                          const struct condition *condition)
{
    const char *path = condition->field.name;
    const cJSON *type = NULL;

    for (const struct offer *offer = c->offers; offer->endpoint; offer++) {
        const cJSON *schema;

        if (!covers(rule, offer) || !has_argument(c->arena, offer->tool.entry, path, &schema))
            continue;
        if (may_compare(condition, schema))
            return NULL;
        type = json_get(schema, "type") ? json_get(schema, "type") : schema;
    }
    if (!type)
        return FAIL(c, condition->written,
                    "no tool of the rule %s has the argument %s; write * for the items of a list",
                    rule->name, path);
    return FAIL(c, condition->written,
                "the argument %s is of type %s, which this operator and value do not fit", path,
                json_print(c->arena, type));
}

static const struct error *check_source(const struct checker *c, const struct offer *offer,
                                        const struct condition *condition)
{
    const struct backend *owner = condition->backend ? condition->backend : offer->tool.backend;
    const struct endpoint *endpoint = offer->endpoint;
    enum field_kind kind = condition->field.kind;

    if (kind == FIELD_PROFILE && !owner->profile.path)
        return FAIL(c, condition->written,
                    "the backend %s has no profile; give it one, or name another with backend:",
                    owner->name);
    if (kind == FIELD_PROFILE && !endpoint_uses(endpoint, owner))
        return FAIL(c, condition->written,
                    "the endpoint %s does not use the backend %s; list the rule's endpoints",
                    endpoint->name, owner->name);
    if ((kind == FIELD_TENANT_DETAIL && !endpoint->picker.backend) ||
        (kind == FIELD_TENANT && !json_get(endpoint->written, "tenant")))
        return FAIL(c, condition->written, "the endpoint %s has no %s; list the rule's endpoints",
                    endpoint->name, kind == FIELD_TENANT ? "tenant" : "tenant.pick");
    return NULL;
}

static const struct error *check_condition(const struct checker *c, const struct rule *rule,
                                           const struct condition *condition)
{
    if (condition->field.kind == FIELD_ARGUMENT)
        return check_argument(c, rule, condition);
    for (const struct offer *offer = c->offers; offer->endpoint; offer++)
        if (covers(rule, offer))
            TRY(check_source(c, offer, condition));
    return NULL;
}

const struct error *rules_check_lock(const struct config *config, const cJSON *lock)
{
    struct checker c = {.arena = config->document.arena, .config = config};

    if (!config->rules->list->name)
        return NULL;
    c.offers = list_offers(c.arena, config, lock);
    if (!c.offers)
        return &error_no_memory;
    for (const struct rule *rule = config->rules->list; rule->name; rule++) {
        for (const struct tool_selector *tools = rule->tools; tools && tools->backend; tools++)
            TRY(check_selector(&c, rule, tools));
        for (const struct condition *condition = rule->conditions; condition->written; condition++)
            TRY(check_condition(&c, rule, condition));
        TRY(check_reached(&c, rule));
    }
    return NULL;
}

struct ruled_tool rules_tool_in_lock(const struct config *config, const cJSON *lock,
                                     const char *qualified_name)
{
    struct arena *arena = config->document.arena;
    struct str name = str_of(qualified_name);
    const struct backend *backend = config_backend(config, str_copy(arena, str_cut(&name, '/')));
    const cJSON *entry = backend ? lock_entry(arena, lock, qualified_name) : NULL;
    struct tool_traits traits = lock_traits(backend ? backend->name : NULL, entry);

    return traits.name ? (struct ruled_tool){backend, traits, entry} : (struct ruled_tool){0};
}

struct ruled_tool *rules_tools_on(const struct config *config, const cJSON *lock,
                                  const struct endpoint *endpoint)
{
    struct arena *arena = config->document.arena;
    const cJSON *names = json_get(json_get(json_get(lock, "endpoints"), endpoint->name), "tools");
    const struct lock_item *items = lock_items_on(arena, config, lock, endpoint);
    struct ruled_tool *tools;
    const cJSON *name;
    size_t count = 0;

    while (items && items[count].entry)
        count++;
    tools = ARENA_ARRAY(arena, struct ruled_tool, json_count(names) + count + 1);
    if (!tools || !items)
        return NULL;
    count = 0;
    cJSON_ArrayForEach(name, names) {
        tools[count] = rules_tool_in_lock(config, lock, json_text(name));
        count += tools[count].entry != NULL;
    }
    for (; items->entry; items++)
        tools[count++] = (struct ruled_tool){items->backend, items->traits, items->entry};
    return tools;
}
