#include "services/gateway/tools/http_request_value.h"

#include <string.h>

#include "common/base/utf8.h"
#include "common/config/bound_name.h"
#include "common/json/scanner.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/http_request_style.h"

#define MAX_QUOTED_KEY_CHARS 64

const struct error *request_refuse(const struct call *call, const cJSON *parameter,
                                   const char *rule)
{
    const char *argument = json_get_text(parameter, "argument");
    const char *field = json_get_text(parameter, "bound");

    if (argument)
        return error_say(call->arena, &failure_invalid_argument,
                         "%s %s; correct this and call again.", argument, rule);
    if (field)
        return error_because(call->arena, &failure_identity_incomplete, "%s %s", field, rule);
    return error_because(call->arena, &failure_unavailable, "the fixed value of %s %s",
                         json_get_text_or(parameter, "name", "the body"), rule);
}

/* "007" and "7.0" are refused for an integer, since each would name somebody else's 7. */
static bool spells(const char *text, const char *type)
{
    if (text_equal(type, "boolean"))
        return list_contains(LIST("true", "false"), text);
    return json_is_number_text(str_of(text)) &&
           (text_equal(type, "number") || !strpbrk(text, ".eE"));
}

/* `entry` is a parameter, or one of its fills. Only JSON has types. */
static const struct error *bound_value(const struct call *call, const cJSON *entry, bool is_typed,
                                       const cJSON **out)
{
    struct arena *arena = call->arena;
    const cJSON *value = json_get(call->bound.values, json_get_text(entry, "bound"));
    const char *text = json_print_bare(arena, value);
    const char *type = is_typed ? json_get_text(entry, "type") : NULL;
    cJSON *parsed;

    if (!value)
        return request_refuse(call, entry, "is missing");
    if (text_equal(type, "string")) {
        value = json_new_text(arena, text);
    } else if (type) {
        if (!spells(text, type) ||
            json_parse_within(arena, str_of(text), JSON_DEFAULT_LIMITS, &parsed))
            return request_refuse(call, entry, text_format(arena, "is not of type %s", type));
        value = parsed;
    }
    *out = json_get_bool_or(entry, "list", false) ? json_array_of(arena, value) : value;
    return NULL;
}

/* A copy of `value` with `filling` wherever the steps lead. */
static const cJSON *filled(struct arena *arena, const cJSON *value, const cJSON *step,
                           const cJSON *filling)
{
    const char *key = json_text(step);
    const cJSON *part;
    cJSON *copy;

    if (!step || json_kind(value) != (key ? JSON_OBJECT : JSON_ARRAY))
        return value;
    copy = key ? json_new_object(arena) : json_new_array(arena);
    cJSON_ArrayForEach(part, value) {
        bool is_on_the_way = !key || text_equal(part->string, key);

        json_add(arena, copy,
                 J_VALUE(key ? part->string : NULL,
                         is_on_the_way ? filled(arena, part, step->next, filling) : part));
    }
    if (key && !step->next)
        json_set(arena, copy, J_VALUE(key, filling));
    return copy;
}

/* `lock` took each bound name out of the schema, but a schema may allow keys that it does not
 * declare. */
static const char *find_bound_key(const struct bind *binds, const cJSON *value)
{
    const cJSON *part;

    cJSON_ArrayForEach(part, value) {
        const char *found = find_bound_key(binds, part);

        for (const struct bind *bind = binds; cJSON_IsObject(value) && bind->name; bind++)
            if (bind->place != BIND_HOST &&
                bound_name_match(part->string, bind->name) != NAME_DIFFERS)
                return part->string;
        if (found)
            return found;
    }
    return NULL;
}

static const char *find_taken_key(const cJSON *taken, const cJSON *value)
{
    const cJSON *member;
    const cJSON *name;

    if (!taken || !cJSON_IsObject(value))
        return NULL;
    cJSON_ArrayForEach(member, value) {
        /* Frameworks take the first for the request's method, and RFC 6750 the second for its
         * credential. */
        if (text_equal_nocase(member->string, "_method") ||
            text_equal_nocase(member->string, "access_token"))
            return member->string;
        cJSON_ArrayForEach(name, taken)
            if (bound_name_match(member->string, json_text(name)) != NAME_DIFFERS)
                return member->string;
    }
    return NULL;
}

/* In a form that is one argument, the keys of an exploded field stand beside the form's own. */
static const char *find_taken_in_fields(const struct call *call, const cJSON *parameter,
                                        const cJSON *form)
{
    const cJSON *encodings = json_get(json_get(call->tool->binding, "body"), "encoding");
    const cJSON *rules;

    if (json_get(parameter, "name"))
        return NULL;
    cJSON_ArrayForEach(rules, encodings) {
        const cJSON *field = json_get(form, rules->string);
        const char *key = find_taken_key(json_get(parameter, "taken"), field);

        if (key && spelling_spreads(rules, field))
            return key;
    }
    return NULL;
}

static const struct error *check_keys(const struct call *call, const cJSON *parameter,
                                      const cJSON *given)
{
    const char *key = find_bound_key(call->tool->backend->binds, given);

    key = key ? key : find_taken_key(json_get(parameter, "taken"), given);
    key = key ? key : find_taken_in_fields(call, parameter, given);
    if (!key)
        return NULL;
    return request_refuse(call, parameter,
                          text_format(call->arena, "may not have the key \"%s\", which is reserved",
                                      utf8_label(call->arena, key, MAX_QUOTED_KEY_CHARS)));
}

const struct error *request_value(const struct call *call, const cJSON *parameter,
                                  const cJSON **out)
{
    const char *argument = json_get_text(parameter, "argument");
    const cJSON *fills = json_get(parameter, "fills");
    bool is_typed =
        text_equal(json_get_text(parameter, "in"), "body") || json_get(parameter, "json");
    const cJSON *fill;

    if (json_get(parameter, "bound"))
        return bound_value(call, parameter, is_typed, out);
    if (argument)
        TRY(check_keys(call, parameter, json_get(call->arguments, argument)));
    *out = argument ? tool_argument(call->tool, call->arguments, argument)
                    : json_get(parameter, "value");
    if (json_get(parameter, "always") && json_kind(*out) <= JSON_NULL)
        *out = json_new_object(call->arena);
    if (json_get(parameter, "always") && !cJSON_IsObject(*out))
        return request_refuse(call, parameter, "must be an object");
    cJSON_ArrayForEach(fill, fills) {
        const cJSON *steps = json_get(fill, "at");
        const cJSON *filling = json_get(fill, "value");

        if (!filling)
            TRY(bound_value(call, fill, is_typed, &filling));
        *out = filled(call->arena, *out, steps ? steps->child : NULL, filling);
    }
    return NULL;
}
