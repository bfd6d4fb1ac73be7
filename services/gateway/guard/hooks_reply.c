#include "services/gateway/guard/hooks_reply.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/utf8.h"

#define MAX_MESSAGE_CHARS 500
#define MAX_QUOTED_KEY_CHARS 40
#define MAX_VALUES 1000000
#define DEPTH_ABOVE_OVERRIDE 2

const struct error hooks_invalid_reply =
    ERROR_KIND(502, "invalid_hook_reply", "A hook's reply could not be used.");

static const struct error *invalid(struct arena *arena, const char *cause)
{
    return error_because(arena, &hooks_invalid_reply, "%s", cause);
}

/* Many serializers write null for a member that was not set. */
static bool is_given(const cJSON *value)
{
    return json_kind(value) > JSON_NULL;
}

static const struct error *check_object(struct arena *arena, const cJSON *value, const char *what,
                                        const char *const *known)
{
    const cJSON *member;

    if (json_kind(value) != JSON_OBJECT)
        return error_because(arena, &hooks_invalid_reply, "%s is not an object", what);
    cJSON_ArrayForEach(member, value)
        if (is_given(member) && !list_contains(known, member->string))
            return error_because(arena, &hooks_invalid_reply, "%s may hold %s, but not \"%s\"",
                                 what, list_join(arena, known, ", "),
                                 utf8_label(arena, member->string, MAX_QUOTED_KEY_CHARS));
    return NULL;
}

static const struct error *parse(struct arena *arena, struct str body, size_t max_depth,
                                 const char *const *known, cJSON **out)
{
    struct json_limits limits = {.depth = max_depth, .values = MAX_VALUES};

    if (json_parse_within(arena, utf8_without_bom(body), limits, out))
        return invalid(arena, "the reply is not JSON, repeats a key, or is nested too deeply");
    return check_object(arena, *out, "the reply", known);
}

static const struct error *read_code(struct arena *arena, const char *text, enum hook_code *out)
{
    static const char *const names[] = {
        [HOOK_OK] = "OK",
        [HOOK_CHECK_FAILED] = "CHECK_FAILED",
        [HOOK_RATE_LIMIT_EXCEEDED] = "RATE_LIMIT_EXCEEDED",
    };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_equal(text, names[i])) {
            *out = (enum hook_code)i;
            return NULL;
        }
    }
    return invalid(arena, "code is not OK, CHECK_FAILED or RATE_LIMIT_EXCEEDED");
}

static const char *read_message(struct arena *arena, const char *text)
{
    const char *message;

    if (!text)
        return NULL;
    message = utf8_label(arena, text_replace(arena, text, "\n", " "), MAX_MESSAGE_CHARS);
    return *message ? message : NULL;
}

static const struct error *read_override(struct arena *arena, const cJSON *override,
                                         enum hook_point point, const char **out)
{
    const char *key = point == HOOK_PRE ? "inputs" : "output";
    const cJSON *value = json_get(override, key);

    TRY(check_object(arena, override, "override", LIST(key)));
    /* An output of null counts: the hook may mean to blank the result. */
    if (point == HOOK_PRE ? !is_given(value) : !value)
        return NULL;
    if (point == HOOK_PRE && json_kind(value) != JSON_OBJECT)
        return invalid(arena, "override.inputs is not an object");
    *out = json_print(arena, value);
    return NULL;
}

const struct error *hooks_reply_read_verdict(struct arena *arena, struct str body,
                                             enum hook_point point, size_t max_depth,
                                             struct hook_answer *out)
{
    cJSON *reply;

    *out = (struct hook_answer){0};
    TRY(parse(arena, body, max_depth + DEPTH_ABOVE_OVERRIDE,
              LIST("code", "error_message", "override"), &reply));
    TRY(read_code(arena, json_get_text(reply, "code"), &out->code));
    if (out->code != HOOK_OK)
        out->message = read_message(arena, json_get_text(reply, "error_message"));
    else if (is_given(json_get(reply, "override")))
        TRY(read_override(arena, json_get(reply, "override"), point, &out->override));
    return error_if_arena_failed(arena);
}

struct listing {
    const struct tool *tools;
    size_t count;
    char *visibility;
    bool is_allow_list;
};

static const struct error *read_toolkit(struct arena *arena, const cJSON *toolkit,
                                        const struct listing *listing)
{
    const cJSON *named = json_get(toolkit, "tools");
    const cJSON *versions;

    if (json_kind(named) != JSON_OBJECT)
        return invalid(arena, "a toolkit has no object under \"tools\"");
    cJSON_ArrayForEach(versions, named) {
        const struct tool *tool =
            catalog_find_among(listing->tools, listing->count, versions->string);
        /* A hook that filters versions leaves an empty list where it allows none. */
        bool is_shown = listing->is_allow_list && json_count(versions);

        if (json_kind(versions) != JSON_ARRAY)
            return invalid(arena, "a tool's versions are not a list");
        if (tool && text_equal(tool->backend->name, toolkit->string))
            listing->visibility[tool - listing->tools] = is_shown ? HOOK_SHOWN : HOOK_HIDDEN;
    }
    return NULL;
}

const struct error *hooks_reply_read_access(struct arena *arena, struct str body,
                                            const struct tool *tools, size_t count,
                                            struct hook_answer *out)
{
    struct listing listing = {tools, count, ARENA_ARRAY(arena, char, count + 1), false};
    const cJSON *toolkits;
    const cJSON *toolkit;
    cJSON *reply;

    if (!listing.visibility)
        return &error_no_memory;
    TRY(parse(arena, body, JSON_DEFAULT_LIMITS.depth, LIST("only", "deny"), &reply));
    /* An empty map is null in some languages, and here that would turn "nothing" into "all". */
    if (cJSON_IsNull(json_get(reply, "only")) && !json_get(reply, "deny"))
        return invalid(arena, "only is null; write {} to allow no tool, or leave it out");
    listing.is_allow_list = is_given(json_get(reply, "only"));
    toolkits = json_get(reply, listing.is_allow_list ? "only" : "deny");
    if (is_given(toolkits) && json_kind(toolkits) != JSON_OBJECT)
        return invalid(arena, "only or deny is not an object of toolkits");

    memset(listing.visibility, listing.is_allow_list ? HOOK_HIDDEN : HOOK_SHOWN, count);
    cJSON_ArrayForEach(toolkit, toolkits)
        TRY(read_toolkit(arena, toolkit, &listing));
    *out = (struct hook_answer){.visibility = listing.visibility};
    return NULL;
}
