#include "cli/openapi/binds.h"

#include <string.h>

#include "cli/openapi/headers.h"
#include "cli/openapi/key.h"
#include "cli/openapi/reading.h"
#include "cli/openapi/shape.h"
#include "common/base/buf.h"
#include "common/config/bound_name.h"

static const char *const place_names[] = {
    [BIND_PATH] = "path",
    [BIND_QUERY] = "query",
    [BIND_HEADER] = "header",
    [BIND_BODY] = "body",
};

const struct bind *bind_for(const struct openapi *api, const char *name, const char *place)
{
    const struct bind *found = NULL;

    for (const struct bind *bind = api->binds; bind && bind->name; bind++) {
        if (bind->place == BIND_HOST || bound_name_match(name, bind->name) == NAME_DIFFERS)
            continue;
        if (!found || (text_equal(place_names[bind->place], place) &&
                       (found->place != bind->place || text_equal(name, bind->name))))
            found = bind;
    }
    return found;
}

/* NULL if it takes several, or does not say. */
static const char *plain_type(const cJSON *schema)
{
    const char *found = NULL;

    for (const char *const *type = LIST("string", "integer", "number", "boolean"); *type; type++) {
        if (shape_has(schema, *type) && found)
            return NULL;
        found = shape_has(schema, *type) ? *type : found;
    }
    return found;
}

const struct error *bind_describe(struct draft *draft, const struct bind *bind, const char *name,
                                  const cJSON *schema, cJSON *into)
{
    const char *type = plain_type(schema);
    bool is_list = !type && shape_has(schema, "array");

    if (bound_name_match(name, bind->name) != NAME_IS || shape_levels(schema) > 1 ||
        (!type && shape_has(schema, "object")))
        return UNSUPPORTED(draft->arena,
                           "%s could override the bound %s, and is no plain value to fill", name,
                           bind->name);
    add_once(draft->arena, draft->bound, bind->field);
    json_add(draft->arena, into, J_TEXT("bound", bind->field));
    json_add(draft->arena, into,
             J_TEXT("type", is_list ? plain_type(json_get(schema, "items")) : type));
    if (is_list)
        json_add(draft->arena, into, J_BOOL("list", true));
    return NULL;
}

static const char *dotted(struct arena *arena, const struct input *input, const cJSON *at)
{
    struct buf path = buf_new(arena);
    const cJSON *step;

    buf_add(&path, input->name ? input->name : "body");
    cJSON_ArrayForEach(step, at)
        buf_format(&path, ".%s", json_text(step));
    return buf_text(&path);
}

/* Whether the model can leave out the object that holds a bound member. In a list there is no such
 * choice: each item is filled. */
static bool can_be_left_out(const struct input *input, const cJSON *at)
{
    const cJSON *schema = input->schema;
    bool is_optional = !input->is_required && !json_get(input->binding, "always");
    const cJSON *step;

    cJSON_ArrayForEach(step, at) {
        if (!json_text(step))
            return false;
        is_optional = is_optional || shape_has(schema, "null") ||
                      (step->next && !json_has_text(json_get(schema, "required"), json_text(step)));
        schema = json_get(json_get(schema, "properties"), json_text(step));
    }
    return is_optional;
}

/* Leaving out a filter must not leave out the tenant in it. But an object within a body is not made
 * up, since sending one may create or replace something. */
static void cover_absence(struct draft *draft, struct input *input, const cJSON *at)
{
    bool is_member = input->name && text_equal(input->place, "body");

    if (!is_member && json_count(at) == 1) {
        if (json_get(input->schema, "required") || !json_get(input->schema, "properties"))
            input->is_required = true;
        json_set(draft->arena, input->binding, J_BOOL("always", true));
    } else if (can_be_left_out(input, at)) {
        add_once(draft->arena, draft->warnings,
                 text_format(draft->arena,
                             "the bound %s is not sent if the model leaves out its object",
                             dotted(draft->arena, input, at)));
    }
}

/* Beside /orgs/{org_id}, the path /orgs/{id} lets the model choose what the bind was to decide. */
static void warn_of_alias(struct draft *draft, const struct input *input)
{
    struct arena *arena = draft->arena;
    const char *slot = strstr(draft->path, text_format(arena, "{%s}", input->name));
    const cJSON *path;

    for (const struct bind *bind = draft->api->binds; slot && bind->name; bind++) {
        const char *start =
            text_format(arena, "%.*s{%s}", (int)(slot - draft->path), draft->path, bind->name);

        cJSON_ArrayForEach(path, draft->api->paths) {
            if (bind->place != BIND_PATH || !text_starts_with(path->string, start))
                continue;
            add_once(arena, draft->warnings,
                     text_format(arena,
                                 "the model chooses {%s}, where other paths have the bound {%s}",
                                 input->name, bind->name));
            break;
        }
    }
}

static const struct error *bind_input(struct draft *draft, struct input *input)
{
    const struct bind *bind = input->name ? bind_for(draft->api, input->name, input->place) : NULL;
    cJSON *fills = json_new_array(draft->arena);
    const cJSON *fill;

    if (bind) {
        input->role = INPUT_BOUND;
        return bind_describe(draft, bind, input->name, input->schema, input->binding);
    }
    TRY(bind_members(draft, input, fills));
    json_add(draft->arena, input->binding, J_VALUE("fills", unless_empty(fills)));
    cJSON_ArrayForEach(fill, fills)
        cover_absence(draft, input, json_get(fill, "at"));
    if (text_equal(input->place, "path"))
        warn_of_alias(draft, input);
    return NULL;
}

static bool is_declared(const struct draft *draft, const struct bind *bind)
{
    bool (*same)(const char *, const char *) =
        bind->place == BIND_HEADER ? text_equal_nocase : text_equal;

    for (const struct input *input = draft->inputs; input; input = input->next)
        if (text_equal(input->place, place_names[bind->place]) && same(input->name, bind->name))
            return true;
    return false;
}

/* A header is always sent, and a place in the path is as good as a declaration. */
static const struct error *add_undeclared(struct draft *draft, const struct bind *bind)
{
    struct arena *arena = draft->arena;
    bool in_path =
        bind->place == BIND_PATH && strstr(draft->path, text_format(arena, "{%s}", bind->name));

    if (bind->place == BIND_HEADER &&
        (header_is_owned(draft->api, bind->name) || text_equal_nocase(bind->name, KEY_HEADER)))
        return error_say(arena, &error_setup,
                         "the header %s is the gateway's own, and cannot be bound", bind->name);
    if ((!in_path && bind->place != BIND_HEADER) || is_declared(draft, bind))
        return NULL;
    return draft_add_input(draft, (struct input){.name = bind->name,
                                                 .place = place_names[bind->place],
                                                 .schema = json_new_object(arena),
                                                 .binding = json_new_object(arena)});
}

const struct error *draft_apply_binds(struct draft *draft)
{
    const struct bind *binds = draft->api->binds;

    if (!binds || !binds->name)
        return NULL;
    for (const struct bind *bind = binds; bind->name; bind++)
        TRY(add_undeclared(draft, bind));
    for (struct input *input = draft->inputs; input; input = input->next)
        TRY(bind_input(draft, input));
    return NULL;
}
