#include "services/gateway/guard/hooks.h"

#include <stdio.h>
#include <string.h>

#include "services/gateway/guard/hooks_caller.h"
#include "services/gateway/guard/marks.h"
#include "services/gateway/tools/failures.h"

#define VISIBILITY_CACHE_BYTES (32 * MIB)
#define MAX_DETAILS_BYTES (4 * KIB)

static const struct error failure_denied =
    ERROR_KIND(403, "DENIED_BY_HOOK", "A policy does not allow this call" FAILURE_NOTHING_DONE ".");
static const struct error failure_withheld =
    ERROR_KIND(403, "RESULT_WITHHELD", "A policy withholds the result.");
/* Not a 503, which would tell the model to repeat the write. */
static const struct error failure_unchecked =
    ERROR_KIND(502, "RESULT_WITHHELD", "The result could not be checked, so it is withheld.");

static bool selects_anything(const struct gateway *gateway, const struct tool_selector *selector)
{
    for (const struct endpoint *endpoint = gateway->config->endpoints; endpoint->name; endpoint++) {
        size_t count;
        const struct tool *tools = catalog_entries(gateway->catalog, endpoint, &count);

        for (const struct tool *tool = tools; tool < tools + count; tool++)
            if (tool->backend == selector->backend && text_equal(tool->traits.name, selector->name))
                return true;
    }
    return false;
}

/* A misspelt name would leave its tool unguarded. A pattern may be there for tools to come. */
static const struct error *check_tool_names(const struct gateway *gateway, const struct hook *hook)
{
    for (const struct tool_selector *one = hook->tools; one && one->backend; one++)
        if (!strchr(one->name, '*') && !selects_anything(gateway, one))
            return config_document_error(&gateway->config->document, one->written,
                                         "no endpoint has the tool %s/%s; correct the name",
                                         one->backend->name, one->name);
    return NULL;
}

const struct error *hooks_start(struct service *service, struct arena *arena,
                                struct gateway *gateway)
{
    const struct hooks *hooks = gateway->config->hooks;

    (void)service;
    for (const struct hook *hook = hooks->items; hook < hooks->items + hooks->count; hook++) {
        TRY(check_tool_names(gateway, hook));
        hooks_caller_declare_metrics(hook);
    }
    gateway->hooks = ARENA_NEW(arena, struct hook_caller);
    if (!gateway->hooks)
        return &error_no_memory;
    gateway->hooks->visibilities = cache_new(arena, VISIBILITY_CACHE_BYTES);
    if (!gateway->hooks->visibilities)
        return &error_no_memory;
    return http_client_new(arena, &gateway->hooks->http);
}

static bool applies(const struct hook *hook, enum hook_point point, const struct call *call)
{
    return hook_runs_at(hook, point, call->caller->endpoint) && hooks_cover(hook, call->tool);
}

static const struct error *ask(struct call *call, const struct hook *hook, enum hook_point point,
                               const struct error *failure, struct hook_answer *out)
{
    if (!call->execution_id)
        call->execution_id = random_id(call->arena);
    return hooks_caller_ask(call, &(struct hook_question){hook, point, call->execution_id, failure},
                            out);
}

/* Clients poll a task by themselves, so a refused poll is not the agent's doing. */
static void mark_refusal(struct call *call, const struct hook *hook, enum hook_code code,
                         const char *action)
{
    if (code == HOOK_RATE_LIMIT_EXCEEDED)
        mark(call, HOOKS_LAYER, "rate_limited", hook->name);
    else if (call->is_for_task)
        mark(call, HOOKS_LAYER, action, hook->name);
    else
        mark_violation(call, HOOKS_LAYER, action, hook->name);
}

/* The hook's words come last, so that they cannot run into ours. */
static const struct error *explain(const struct call *call, const struct error *kind,
                                   const char *advice, const char *reason)
{
    return error_say(call->arena, kind, "%s%s%s%s%s", kind->message, advice ? " " : "",
                     str_of(advice).data, reason ? " The reason given: " : "", str_of(reason).data);
}

static const struct error *refusal(const struct call *call, const struct error *denial,
                                   const struct hook_answer *answer)
{
    if (answer->code == HOOK_RATE_LIMIT_EXCEEDED)
        return explain(call, &failure_rate_limited, NULL, answer->message);
    return explain(call, denial, "Do not repeat the call unchanged.", answer->message);
}

/* The idempotency key stays the model's, whether the hook drops it or makes one up. */
static const struct error *replace_arguments(struct call *call, const char *inputs)
{
    const char *key = json_get_text(json_get(call->tool->binding, "idempotency_key"), "argument");
    struct json_limits limits = {.depth = (size_t)config_of(call->req)->limits.json_depth,
                                 .values = SIZE_MAX};
    cJSON *arguments;

    TRY(json_parse_within(call->arena, str_of(inputs), limits, &arguments));
    if (key)
        json_set(call->arena, arguments, J_VALUE(key, json_get(call->arguments, key)));
    call->arguments = arguments;
    return error_if_arena_failed(call->arena);
}

const struct error *hooks_before(struct call *call)
{
    const struct hooks *hooks = config_of(call->req)->hooks;

    for (const struct hook *hook = hooks->items; hook < hooks->items + hooks->count; hook++) {
        struct hook_answer answer;

        if (!applies(hook, HOOK_PRE, call))
            continue;
        TRY(ask(call, hook, HOOK_PRE, NULL, &answer));
        if (answer.code != HOOK_OK) {
            mark_refusal(call, hook, answer.code, "denied");
            return refusal(call, &failure_denied, &answer);
        }
        if (answer.override) {
            mark(call, HOOKS_LAYER, "changed_arguments", hook->name);
            TRY(replace_arguments(call, answer.override));
        }
    }
    return NULL;
}

/* Of a failure, the backend's words are all that a hook may change. */
static void replace_output(struct call *call, const struct error *failure, const char *output)
{
    const cJSON *details;

    if (!failure) {
        call->reply.json = output;
        call->reply.is_text = call->reply.is_text && *output == '"';
    } else if (strlen(output) <= MAX_DETAILS_BYTES &&
               !json_parse_object(call->arena, str_of(output), &details)) {
        call->details = details;
    } else {
        call->details = NULL;
    }
}

/* `trouble` is why the hook gave no answer, or NULL if `answer` is a refusal. */
static const struct error *withhold(struct call *call, const struct error *failure,
                                    const struct error *trouble, const struct hook_answer *answer)
{
    call->reply.json = NULL;
    call->reply.links = NULL;
    call->details = NULL;
    /* Its message is ours, and says whether anything was done. */
    if (failure)
        return failure;
    if (!call->tool->writes)
        return trouble ? error_say(call->arena, trouble, "%s Try again shortly.",
                                   failure_unchecked.message)
                       : refusal(call, &failure_withheld, answer);
    /* The key has done its work. Handing it back would invite a repeat. */
    call->idempotency_key = NULL;
    if (!trouble)
        return explain(call, &failure_withheld, FAILURE_TOOK_EFFECT, answer->message);
    return error_because(call->arena, explain(call, &failure_unchecked, FAILURE_TOOK_EFFECT, NULL),
                         "%s", trouble->cause ? trouble->cause : trouble->code);
}

const struct error *hooks_after(struct call *call, const struct error *error)
{
    const struct hooks *hooks = config_of(call->req)->hooks;

    for (const struct hook *hook = hooks->items; hook < hooks->items + hooks->count; hook++) {
        struct hook_answer answer;
        const struct error *trouble;

        if (!applies(hook, HOOK_POST, call))
            continue;
        trouble = ask(call, hook, HOOK_POST, error, &answer);
        if (answer.code != HOOK_OK)
            mark_refusal(call, hook, answer.code, "withheld");
        if (trouble || answer.code != HOOK_OK)
            return withhold(call, error, trouble, &answer);
        if (answer.override) {
            mark(call, HOOKS_LAYER, "changed_result", hook->name);
            replace_output(call, error, answer.override);
        }
    }
    return error;
}

bool hooks_judge_result(const struct call *call)
{
    const struct hooks *hooks = config_of(call->req)->hooks;

    for (const struct hook *hook = hooks->items; hook < hooks->items + hooks->count; hook++)
        if (applies(hook, HOOK_POST, call))
            return true;
    return false;
}
