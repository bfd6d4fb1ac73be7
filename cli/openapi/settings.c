/* What the operator says of a tool's arguments: a fixed value, hidden, or a description. */
#include <string.h>

#include "cli/openapi/binds.h"
#include "cli/openapi/reading.h"
#include "common/base/buf.h"
#include "common/config/bound_name.h"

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
    if (input_must_send(input) && json_kind(value) >= JSON_ARRAY && !json_count(value) &&
        !json_get(input->binding, "json"))
        return "is empty, so the required argument would not be sent";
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

static bool decides(const cJSON *setting)
{
    return json_get(setting, "value") || json_get_bool_or(setting, "hide", false);
}

static const struct error *set_own(struct draft *draft, cJSON *schema, const cJSON *setting)
{
    if (decides(setting))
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

static const struct error *decide(struct draft *draft, struct input *input, const cJSON *setting)
{
    return json_get(setting, "value") ? fix(draft, input, json_get(setting, "value"))
                                      : hide(draft, input);
}

static const struct error *apply_to_named(struct draft *draft, const cJSON *setting)
{
    const char *name = setting->string;
    struct input *input = find_input(draft, name);
    bool is_key = text_equal(name, draft->key.name);
    bool is_page = text_equal(name, draft->page_token.name) && !json_get(setting, "optional");

    if (!input && !is_key && !is_page)
        return NULL;
    add_once(draft->arena, draft->arguments_set, name);
    if (!input)
        return set_own(draft, is_key ? draft->key.schema : draft->page_token.schema, setting);
    describe(draft, input->schema, setting);
    return decides(setting) ? decide(draft, input, setting) : NULL;
}

/* The operator did not name this one, so a setting that does not suit it is no mistake. */
static const struct error *decide_namesake(struct draft *draft, struct input *input,
                                           const cJSON *setting)
{
    const struct error *error;

    add_once(draft->arena, draft->arguments_set, setting->string);
    if (json_get(setting, "value") && bound_name_match(input->name, setting->string) != NAME_IS)
        return UNSUPPORTED(draft->arena, "%s could override the fixed %s; hide it", input->argument,
                           setting->string);
    error = decide(draft, input, setting);
    if (error && error_is(error, &error_setup))
        return UNSUPPORTED(draft->arena, "the setting of %s covers %s too, but %s", setting->string,
                           input->argument, error->message);
    return error;
}

/* Servers read several places as one, and spell names loosely. So a setting covers every input that
 * one might take for its name, unless `hide: false` leaves that input to the model. */
static const struct error *apply_to_namesakes(struct draft *draft, const cJSON *setting)
{
    const cJSON *arguments = json_get(draft->settings, "arguments");

    add_once(draft->arena, draft->decided, setting->string);
    for (struct input *input = draft->inputs; input; input = input->next) {
        if (input->role != INPUT_ARGUMENT)
            continue;
        if (input->name && bound_name_match(input->name, setting->string) != NAME_DIFFERS &&
            !json_get(json_get(arguments, input->argument), "hide"))
            TRY(decide_namesake(draft, input, setting));
        else if (input->spreads)
            TRY(draft_decide_members(draft, input, setting));
    }
    return NULL;
}

const struct error *draft_apply_settings(struct draft *draft)
{
    const cJSON *arguments = object_at(draft->settings, "arguments");
    const cJSON *fields = json_get(draft->settings, "result_fields");
    const cJSON *item;

    cJSON_ArrayForEach(item, arguments)
        TRY(apply_to_named(draft, item));
    cJSON_ArrayForEach(item, arguments) {
        if (decides(item))
            TRY(apply_to_namesakes(draft, item));
        if (!json_has_text(draft->arguments_set, item->string) && !json_get(item, "optional"))
            return refuse_unknown(draft, item->string);
    }
    cJSON_ArrayForEach(item, fields)
        if (!openapi_may_reply_with(draft->api, draft->operation, json_text(item)))
            add_once(draft->arena, draft->warnings,
                     text_format(draft->arena, "its replies declare no field %s", json_text(item)));
    return NULL;
}
