#include "common/config/rules_claims.h"

#include <string.h>

#include "common/config/rules_match.h"

/* What is left of a cookie once it is sealed, and holds the longest name, address and subject. */
#define MAX_KEPT_BYTES 1500
#define MAX_TEXT_BYTES 255

struct keeper {
    struct arena *arena;
    const struct config *config;
    const struct user_source *source;
    const cJSON *claims;
    cJSON *kept;
};

static bool covers_source(const struct keeper *k, const struct rule *rule)
{
    for (const struct endpoint *endpoint = k->config->endpoints; endpoint->name; endpoint++)
        if (endpoint->source == k->source && rule_covers_endpoint(rule, endpoint))
            return true;
    return false;
}

/* A name may hold dots, as Auth0's do, or be a path, as Keycloak's realm_access.roles is. */
static const cJSON *claim_named(const struct keeper *k, const char *name)
{
    const cJSON *claim = json_get(k->claims, name);

    return claim ? claim : json_at_path(k->arena, k->claims, name);
}

/* OpenID Connect Core, 5.6.2. Entra does this with the groups of someone who has many. */
static bool is_held_elsewhere(const struct keeper *k, const char *name)
{
    return json_get(json_get(k->claims, "_claim_names"), name) ||
           (text_equal(name, "groups") && json_get(k->claims, "hasgroups"));
}

static void keep_whole(const struct keeper *k, const struct condition *condition)
{
    const char *name = condition->field.name;
    const cJSON *claim = claim_named(k, name);
    size_t length = str_of(json_text(claim)).len;

    if (cJSON_IsObject(claim) || length > MAX_TEXT_BYTES)
        claim = json_new_object(k->arena);
    else if (length && json_get(k->claims, name) && !oauth_identifier_claim(k->claims, name))
        return; /* the provider says that it is not verified */
    if (claim || !is_held_elsewhere(k, name))
        json_set(k->arena, k->kept, J_VALUE(name, claim ? claim : &(cJSON){.type = cJSON_NULL}));
}

static void add_answer(const struct keeper *k, const struct condition *condition, const char *name,
                       cJSON *has, cJSON *lacks)
{
    struct condition question = *condition;
    enum truth truth;

    if (condition->field.kind != FIELD_CLAIM || condition->comparison != COMPARE_CONTAINS ||
        !text_equal(condition->field.name, name))
        return;
    question.is_negated = false;
    truth = rules_match(&question, false, claim_named(k, name), str_of(NULL)).truth;
    if (truth != TRUTH_UNKNOWN && !json_has_text(has, json_text(question.value)) &&
        !json_has_text(lacks, json_text(question.value)))
        json_add(k->arena, truth == TRUTH_TRUE ? has : lacks, J_VALUE(NULL, question.value));
}

static void keep_digest(const struct keeper *k, const char *name)
{
    cJSON *has = json_new_array(k->arena);
    cJSON *lacks = json_new_array(k->arena);

    for (const struct rule *rule = k->config->rules->list; rule->name; rule++)
        for (const struct condition *c = rule->conditions; c->written; c++)
            if (covers_source(k, rule))
                add_answer(k, c, name, has, lacks);
    json_set(k->arena, k->kept,
             J_VALUE(name, JSON(k->arena, J_VALUE("has", has), J_VALUE("lacks", lacks))));
}

/* NULL if there is no list left. */
static const char *longest_list(const struct keeper *k)
{
    const char *name = NULL;
    size_t longest = 0;
    const cJSON *claim;

    cJSON_ArrayForEach(claim, k->kept) {
        size_t length = cJSON_IsArray(claim) ? strlen(json_print(k->arena, claim)) : 0;

        if (length > longest) {
            longest = length;
            name = str_copy(k->arena, str_of(claim->string));
        }
    }
    return name;
}

void rules_keep_claims(struct arena *arena, const struct config *config,
                       const struct user_source *source, const cJSON *claims, cJSON *kept)
{
    const struct keeper k = {arena, config, source, claims, kept};
    const char *name;

    for (const struct rule *rule = config->rules->list; rule->name; rule++)
        for (const struct condition *c = rule->conditions; c->written; c++)
            if (c->field.kind == FIELD_CLAIM && covers_source(&k, rule))
                keep_whole(&k, c);
    while (strlen(json_print(arena, kept)) > MAX_KEPT_BYTES && (name = longest_list(&k)))
        keep_digest(&k, name);
}
