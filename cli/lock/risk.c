#include "cli/lock/risk.h"

#include <string.h>

static const char *const *const deleting_words =
    LIST("delete", "del", "remove", "destroy", "purge", "revoke", "erase", "wipe", "drop",
         "truncate", "terminate", "discard", "clear", "uninstall", "deprovision");
static const char *const *const reading_words =
    LIST("get", "list", "search", "find", "fetch", "read", "show", "retrieve", "describe", "check",
         "count", "preview", "can", "is");

static bool is_safe_method(const char *method)
{
    return list_contains(LIST("GET", "HEAD", "OPTIONS"), method);
}

/* With `may_be_noun`, a word after one that reads is what is read, as in getPurgeStatus, until
 * a conjunction starts another action, as in getAndDeleteMessage. */
static bool says_delete(struct arena *arena, const char *text, bool may_be_noun)
{
    bool is_noun = false;

    for (struct str rest = str_of(openapi_snake_case(arena, text)); rest.len;) {
        const char *word = str_copy(arena, str_cut(&rest, '_'));

        if (!is_noun && list_contains(deleting_words, word))
            return true;
        if (may_be_noun && list_contains(reading_words, word))
            is_noun = true;
        if (list_contains(LIST("and", "then", "or"), word))
            is_noun = false;
    }
    return false;
}

/* What follows the parameters in the last segment that is not just a parameter. */
static const char *action_of(struct arena *arena, const char *path)
{
    const char *action = "";

    for (struct str rest = str_of(path); rest.len;) {
        const char *segment = str_copy(arena, str_cut(&rest, '/'));
        const char *brace = strrchr(segment, '}');

        segment = brace ? brace + 1 : segment;
        action = *segment ? segment : action;
    }
    return action;
}

static bool deletes(struct arena *arena, const struct operation *operation)
{
    const char *id = json_get_text(operation->source, "operationId");
    const char *action = openapi_snake_case(arena, action_of(arena, operation->path));
    const char *last_word = strrchr(action, '_') ? strrchr(action, '_') + 1 : action;

    /* Generators make ids such as getItemsDelete, so a path that ends in the verb always counts. */
    return list_contains(deleting_words, last_word) ||
           says_delete(arena, id ? id : action, is_safe_method(operation->method));
}

const char *lock_usual_risk(struct arena *arena, const struct operation *operation)
{
    if (text_equal(operation->method, "DELETE") || deletes(arena, operation))
        return "destructive";
    return is_safe_method(operation->method) ? "read" : "write";
}

const cJSON *lock_hints(struct arena *arena, const char *title, struct tool_traits tool,
                        bool risk_was_set)
{
    bool reads = text_equal(tool.risk, "read");
    /* In MCP, a tool that is not destructive only adds. */
    bool overwrites = !risk_was_set && list_contains(LIST("PUT", "PATCH"), tool.method);

    return JSON(
        arena, J_TEXT("title", title), J_BOOL("readOnlyHint", reads),
        J_BOOL("destructiveHint", overwrites || text_equal(tool.risk, "destructive")),
        J_BOOL("idempotentHint", reads || list_contains(LIST("PUT", "DELETE"), tool.method)),
        J_BOOL("openWorldHint", false));
}

/* Where this is NULL, MCP's defaults assume the worst. */
static const cJSON *trusted_hints(const struct upstream *upstream, const cJSON *definition)
{
    return upstream->trusts_hints ? json_get(definition, "annotations") : NULL;
}

const char *lock_offered_risk(const struct upstream *upstream, const cJSON *definition)
{
    const cJSON *hints = trusted_hints(upstream, definition);

    if (json_get_bool_or(hints, "readOnlyHint", false))
        return "read";
    return json_get_bool_or(hints, "destructiveHint", true) ? "destructive" : "write";
}

const cJSON *lock_offered_hints(struct arena *arena, const struct upstream *upstream,
                                const cJSON *definition, const char *title, const char *risk)
{
    const cJSON *hints = trusted_hints(upstream, definition);
    bool reads = text_equal(risk, "read");

    return JSON(arena, J_TEXT("title", title), J_BOOL("readOnlyHint", reads),
                J_BOOL("destructiveHint", text_equal(risk, "destructive")),
                J_BOOL("idempotentHint", reads || json_get_bool_or(hints, "idempotentHint", false)),
                J_BOOL("openWorldHint", json_get_bool_or(hints, "openWorldHint", true)));
}
