#include <stdlib.h>
#include <string.h>

#include "cli/explain/explain.h"
#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/config/picker.h"
#include "common/config/rules_claims.h"
#include "common/config/rules_decide.h"
#include "common/config/rules_lock.h"

#define MAX_FILE_BYTES MIB

/* One profile stands for every backend's. */
struct profile {
    const struct rule_facts *facts;
    const cJSON *value;
};

static const struct error *read_json(struct arena *arena, const struct options *options,
                                     const char *flag, const cJSON **out)
{
    const char *given = option(options, flag);
    struct str text = str_of(given);
    const struct error *error;
    cJSON *value;

    *out = NULL;
    if (!given)
        return NULL;
    if (*given == '@')
        TRY(file_read(arena, given + 1, MAX_FILE_BYTES, &text));
    error = json_parse_within(arena, utf8_without_bom(text), JSON_DEFAULT_LIMITS, &value);
    if (error)
        return error_say(arena, &error_usage, "%s needs JSON, or @FILE. %s", flag, error->message);
    *out = value;
    return NULL;
}

const struct error *explain_read_object(struct arena *arena, const struct options *options,
                                        const char *flag, const cJSON **out)
{
    TRY(read_json(arena, options, flag, out));
    return !*out || cJSON_IsObject(*out)
               ? NULL
               : error_say(arena, &error_usage, "%s needs a JSON object", flag);
}

static const struct error *look_up(void *context, const struct backend *backend, const cJSON **out)
{
    const struct profile *profile = context;
    const struct rule_facts *facts = profile->facts;

    *out = backend
               ? profile->value
               : picker_find(&facts->endpoint->picker, facts->arena, profile->value, facts->tenant);
    return NULL;
}

static const struct error *read_lock(const struct config *config, const cJSON **out)
{
    struct arena *arena = config->document.arena;
    const struct error *error;
    const char *hash;
    const char *path;

    TRY(lock_path(config, &path));
    TRY(lock_config_hash(config, &hash));
    error = lock_read(arena, path, out);
    if (error || !text_equal(json_get_text(*out, "config_hash"), hash))
        return error_say(arena, &error_setup,
                         "%s is missing or out of date. Run: tenantgate lock --config %s", path,
                         config->document.path);
    return rules_check_lock(config, *out);
}

static const char *flag_or_claim(const struct options *options, const char *flag,
                                 const cJSON *claims, const char *claim)
{
    if (option(options, flag))
        return option(options, flag);
    return claim ? oauth_identifier_claim(claims, claim) : NULL;
}

static const struct error *read_facts(const struct config *config, const struct options *options,
                                      struct rule_facts *out)
{
    struct arena *arena = config->document.arena;
    const char *name = option(options, "--endpoint");
    const struct endpoint *endpoint = config_endpoint(config, name ? name : DEFAULT_ENDPOINT);
    cJSON *kept = json_new_object(arena);
    const cJSON *claims;

    if (!name && !config->endpoints[1].name)
        endpoint = config->endpoints;
    if (!endpoint)
        return error_say(arena, &error_usage, "there is no endpoint %s; name one with --endpoint",
                         name ? name : DEFAULT_ENDPOINT);
    TRY(explain_read_object(arena, options, "--claims", &claims));
    rules_keep_claims(arena, config, endpoint->source, claims, kept);
    *out = (struct rule_facts){
        .arena = arena,
        .endpoint = endpoint,
        .subject = flag_or_claim(options, "--subject", claims, endpoint->source->subject_claim),
        .idp = endpoint->source->client.issuer.url,
        .tenant = flag_or_claim(options, "--tenant", claims, endpoint->tenant_claim),
        .client = option(options, "--client"),
        .claims = kept,
    };
    return explain_read_object(arena, options, "--arguments", &out->arguments);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct ruled_tool *)a)->traits.name,
                  ((const struct ruled_tool *)b)->traits.name);
}

/* By name, and ending with a NULL entry. NULL if the arena has failed. */
static const struct ruled_tool *tools_on(const struct config *config, const cJSON *lock,
                                         const struct endpoint *endpoint)
{
    struct ruled_tool *tools = rules_tools_on(config, lock, endpoint);
    size_t count = 0;

    if (!tools)
        return NULL;
    while (tools[count].entry)
        count++;
    qsort(tools, count, sizeof(*tools), compare_names);
    return tools;
}

static const struct error *explain_tools(const struct config *config, const cJSON *lock,
                                         const struct options *options,
                                         const struct rule_facts *facts, cJSON *tools)
{
    const char *wanted = option(options, "--tool");

    for (const struct ruled_tool *tool = tools_on(config, lock, facts->endpoint);
         tool && tool->entry; tool++) {
        bool is_barred = option(options, "--read-only") && !text_equal(tool->traits.risk, "read");
        struct rule_inquiry inquiry = {*tool, is_barred ? "read_only" : NULL, wanted != NULL};
        const cJSON *explained;

        if (wanted && !text_equal(wanted, tool->traits.name))
            continue;
        TRY(rules_explain(config->rules, facts, inquiry, &explained));
        json_add(facts->arena, tools, J_VALUE(NULL, explained));
    }
    if (wanted && !json_count(tools))
        return error_say(facts->arena, &error_not_found, "the endpoint %s has no tool named %s",
                         facts->endpoint->name, wanted);
    return NULL;
}

const struct error *explain_offline(struct arena *arena, const struct options *options,
                                    const cJSON **out)
{
    cJSON *tools = json_new_array(arena);
    const struct config *config;
    struct rule_facts facts;
    struct profile profile = {.facts = &facts};
    const cJSON *lock;

    TRY(config_load(arena, option(options, "--config"), CONFIG_FOR_LOCK, &config));
    TRY(config->rules->unresolved);
    TRY(read_lock(config, &lock));
    TRY(read_facts(config, options, &facts));
    TRY(read_json(arena, options, "--profile", &profile.value));
    facts.look_up = look_up;
    facts.context = &profile;
    TRY(explain_tools(config, lock, options, &facts, tools));
    *out = JSON(arena, J_TEXT("endpoint", facts.endpoint->name), J_VALUE("tools", tools));
    return NULL;
}
