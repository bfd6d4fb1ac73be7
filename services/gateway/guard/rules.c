#include "services/gateway/guard/rules.h"

#include "common/config/rules_lock.h"
#include "services/gateway/guard/controls.h"
#include "services/gateway/guard/marks.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/profile.h"
#include "services/gateway/tools/tenants.h"

static const struct error failure_denied =
    ERROR_KIND(403, "DENIED_BY_RULE",
               "This server's rules do not allow this call" FAILURE_NOTHING_DONE
               ". Do not repeat it or look for a way round: tell the user.");

struct lookup {
    const struct backend *backend; /* NULL for the picked tenant's entry */
    const cJSON *value;
    const struct error *error;
    struct lookup *next;
};

struct lookups {
    struct call *call;
    enum rule_question question;
    struct lookup *done;
};

const struct error *rules_start(struct service *service, struct arena *arena,
                                struct gateway *gateway)
{
    (void)service;
    (void)arena;
    return rules_check_lock(gateway->config, catalog_lock(gateway->catalog));
}

static const struct error *fetch(struct call *call, const struct backend *backend,
                                 const cJSON **out)
{
    if (backend)
        return profile_get(call, backend, out);
    if (!call->tenant_entry)
        TRY(tenants_check_membership(call));
    *out = call->tenant_entry;
    return NULL;
}

/* On a call of its own, so that no link or retry time tells which backend a name led to. A
 * list passes no stage, and nothing may be asked in the name of someone who is switched off. */
static const struct error *fetch_for_list(const struct call *call, const struct backend *backend,
                                          const cJSON **out)
{
    struct call own = {.req = call->req,
                       .arena = call->arena,
                       .caller = call->caller,
                       .deadline_ms = call->deadline_ms};
    const struct error *error = controls_check_caller(&own);

    if (!error)
        error = fetch(&own, backend, out);
    if (!error || failure_is_retryable(error) || error_is(error, &error_invalid_token))
        return error;
    *out = NULL;
    return NULL;
}

static const struct error *look_up(void *context, const struct backend *backend, const cJSON **out)
{
    struct lookups *lookups = context;
    struct lookup *lookup = lookups->done;

    while (lookup && lookup->backend != backend)
        lookup = lookup->next;
    if (!lookup) {
        lookup = ARENA_NEW(lookups->call->arena, struct lookup);
        if (!lookup)
            return &error_no_memory;
        *lookup = (struct lookup){.backend = backend, .next = lookups->done};
        lookups->done = lookup;
        lookup->error = lookups->question == RULES_SHOW_OR_HIDE
                            ? fetch_for_list(lookups->call, backend, &lookup->value)
                            : fetch(lookups->call, backend, &lookup->value);
    }
    *out = lookup->value;
    return lookup->error;
}

const struct error *rules_facts_of(struct call *call, enum rule_question question,
                                   struct rule_facts *out)
{
    const struct caller *caller = call->caller;
    struct lookups *lookups = ARENA_NEW(call->arena, struct lookups);

    if (!lookups)
        return &error_no_memory;
    *lookups = (struct lookups){.call = call, .question = question};
    *out = (struct rule_facts){
        .arena = call->arena,
        .endpoint = caller->endpoint,
        .subject = caller->subject,
        .idp = caller->endpoint->source->client.issuer.url,
        .tenant = caller->tenant,
        .client = caller->client_id,
        .arguments = call->arguments,
        .look_up = look_up,
        .context = lookups,
    };
    if (config_of(call->req)->rules->list->name &&
        json_parse_object(call->arena, str_of(caller->claims), &out->claims))
        out->claims = NULL;
    return error_if_arena_failed(call->arena);
}

const struct error *rules_check_call(struct call *call)
{
    const struct rules *rules = config_of(call->req)->rules;
    struct rule_facts facts;
    struct ruling ruling;

    if (!rules->count[RULES_ALLOW_OR_DENY])
        return NULL;
    TRY(rules_facts_of(call, RULES_ALLOW_OR_DENY, &facts));
    TRY(rules_decide(rules, RULES_ALLOW_OR_DENY, &facts, rules_view_of(call->tool), &ruling));
    if (!ruling.refuses)
        return NULL;
    mark_violation(call, "rules", "denied", ruling.rule->name);
    return error_because(call->arena,
                         ruling.rule->message
                             ? error_say(call->arena, &failure_denied,
                                         "This call is not allowed" FAILURE_NOTHING_DONE ": %s",
                                         ruling.rule->message)
                             : &failure_denied,
                         "the rule %s", ruling.rule->name);
}
