#include "common/http/form.h"

#include "common/base/percent.h"

const struct error *form_parse(struct arena *arena, struct str encoded, struct form *out)
{
    struct form_field *fields = ARENA_ARRAY(arena, struct form_field, FORM_MAX_FIELDS);

    if (!fields)
        return &error_no_memory;
    *out = (struct form){.fields = fields};
    while (encoded.len) {
        struct str value = str_cut(&encoded, '&');
        struct str name = str_cut(&value, '=');

        if (!value.len) {
            out->has_empty_field = out->has_empty_field || name.len;
            continue;
        }
        if (out->count == FORM_MAX_FIELDS)
            return error_say(arena, &error_invalid,
                             "There are more than the limit of %d parameters.", FORM_MAX_FIELDS);
        if (!percent_decode_form(arena, name, &fields[out->count].name) ||
            !percent_decode_form(arena, value, &fields[out->count].value))
            return error_say(arena, &error_invalid,
                             "A parameter is not percent-encoded UTF-8 text.");
        out->count++;
    }
    return NULL;
}

static size_t find(const struct form *form, const char *name, const char **value)
{
    size_t count = 0;

    for (size_t i = 0; i < form->count; i++) {
        if (text_equal(form->fields[i].name, name)) {
            *value = form->fields[i].value;
            count++;
        }
    }
    return count;
}

const char *form_get(const struct form *form, const char *name)
{
    const char *value = NULL;

    return find(form, name, &value) == 1 ? value : NULL;
}

const struct error *form_check_single(struct arena *arena, const struct form *form,
                                      const char *const *names)
{
    const char *value;

    for (; *names; names++)
        if (find(form, *names, &value) > 1)
            return error_say(arena, &error_invalid, "The parameter %s is repeated.", *names);
    return NULL;
}

void form_add(struct buf *form, const char *name, const char *value)
{
    if (value)
        buf_format(form, "%s%s=%s", form->len ? "&" : "", percent_encode(form->arena, str_of(name)),
                   percent_encode(form->arena, str_of(value)));
}

const char *form_encode(struct arena *arena, const struct form_field *fields)
{
    struct buf form = buf_new(arena);

    for (; fields->name; fields++)
        form_add(&form, fields->name, fields->value);
    return buf_text(&form);
}
