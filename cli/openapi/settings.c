/* What the operator says of a tool's arguments: a fixed value, hidden, or a description. */
#include <string.h>

#include "cli/openapi/binds.h"
#include "cli/openapi/reading.h"
#include "common/base/buf.h"

#define MISTAKE(draft, ...) error_say((draft)->arena, &error_setup, __VA_ARGS__)

/* By the name of its argument, or else by the API's. */
static struct input *find_input(const struct draft *draft, const char *name)
{
    struct input *by_own_name = NULL;

    for (struct input *input = draft->inputs; input; input = input->next) {
        if (text_equal(input->argument, name))
            return input;
        if (!by_own_name && input->argument && text_equal(input->name, name))
            by_own_name = input;
    }
    return by_own_name;
}

/* The gateway would refuse these on every call. */
static const char *why_unfit(const struct input *input, const cJSON *value)
{
    const char *text = json_text(value);

    if (json_kind(value) == JSON_NULL && !text_equal(input->place, "body"))
        return "is null; hide the argument instead";
    if (text && text_equal(input->place, "path") &&
        (strpbrk(text, "/\\") || !text[strspn(text, ". ")]))
        return "is not one segment of a path";
    if (text && text_equal(input->place, "header") && (!*text || !text_is_printable(text)))
        return "is not one line of ASCII";
    return NULL;
}

static const struct error *fix(struct draft *draft, struct input *input, const cJSON *value)
{
    const char *problem = why_unfit(input, value);

    if (!problem)
        TRY(draft_check_value(draft, input->schema, value, &problem));
    if (problem)
        return MISTAKE(draft, "the value of %s %s", input->argument, problem);
    input->role = INPUT_FIXED;
    json_set(draft->arena, input->binding, J_VALUE("value", value));
    return NULL;
}

static const struct error *hide(struct draft *draft, struct input *input)
{
    const cJSON *fallback = json_get(input->schema, "default");

    if (input->is_required && !fallback)
        return MISTAKE(draft, "%s is required and has no default, so give it a value instead",
                       input->argument);
    if (input->is_required)
        return fix(draft, input, fallback);
    /* It holds a bound member, which is still sent. */
    if (json_get(input->binding, "always"))
        return fix(draft, input, json_new_object(draft->arena));
    input->role = INPUT_UNSENT;
    return NULL;
}

static void describe(struct draft *draft, cJSON *schema, const cJSON *setting)
{
    const char *description = json_get_text(setting, "description");

    if (description)
        json_set(draft->arena, schema, J_TEXT("description", description));
}

static const struct error *set_own(struct draft *draft, cJSON *schema, const cJSON *setting)
{
    if (json_get(setting, "value") || json_get_bool_or(setting, "hide", false))
        return MISTAKE(draft, "%s is the gateway's own argument, and takes only a description",
                       setting->string);
    describe(draft, schema, setting);
    return NULL;
}

static const struct error *refuse_unknown(struct draft *draft, const char *name)
{
    struct buf names = buf_new(draft->arena);

    if (bind_for(draft->api, name, NULL))
        return MISTAKE(draft, "%s is bound, so it is no argument", name);
    for (const struct input *input = draft->inputs; input; input = input->next)
        if (input->argument)
            buf_format(&names, "%s%s", names.len ? ", " : "", input->argument);
    return MISTAKE(draft, "it has no argument named %s; it has %s", name,
                   names.len ? buf_text(&names) : "none");
}

static const struct error *apply(struct draft *draft, const cJSON *setting)
{
    const char *name = setting->string;
    struct input *input = find_input(draft, name);

    if (!input && text_equal(name, draft->key.name))
        return set_own(draft, draft->key.schema, setting);
    if (!input && text_equal(name, draft->page_token.name))
        return json_get_bool_or(setting, "optional", false)
                   ? NULL
                   : set_own(draft, draft->page_token.schema, setting);
    if (!input)
        return json_get_bool_or(setting, "optional", false) ? NULL : refuse_unknown(draft, name);
    describe(draft, input->schema, setting);
    if (json_get(setting, "value"))
        return fix(draft, input, json_get(setting, "value"));
    return json_get_bool_or(setting, "hide", false) ? hide(draft, input) : NULL;
}

const struct error *draft_apply_settings(struct draft *draft)
{
    const cJSON *arguments = object_at(draft->settings, "arguments");
    const cJSON *fields = json_get(draft->settings, "result_fields");
    const cJSON *item;

    cJSON_ArrayForEach(item, arguments)
        TRY(apply(draft, item));
    cJSON_ArrayForEach(item, fields)
        if (!openapi_may_reply_with(draft->api, draft->operation, json_text(item)))
            add_once(draft->arena, draft->warnings,
                     text_format(draft->arena, "its replies declare no field %s", json_text(item)));
    return NULL;
}
