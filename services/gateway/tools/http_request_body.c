#include "services/gateway/tools/http_request_body.h"

#include "common/base/utf8.h"
#include "services/gateway/tools/http_request_style.h"
#include "services/gateway/tools/http_request_value.h"

/* A form repeats names, so a small argument could make a huge one. */
#define MAX_FORM_BYTES (4 * MIB)

/* The parameter that gave this member, or the whole body. */
static const cJSON *parameter_for(const struct call *call, const char *member)
{
    const cJSON *parameters = json_get(call->tool->binding, "parameters");
    const cJSON *parameter;

    cJSON_ArrayForEach(parameter, parameters) {
        const char *name = json_get_text(parameter, "name");

        if (text_equal(json_get_text(parameter, "in"), "body") &&
            (!name || text_equal(name, member)))
            return parameter;
    }
    return NULL;
}

/* NULL if there is nothing to send. */
static const struct error *assemble(const struct call *call, bool is_required, const cJSON **out)
{
    const cJSON *parameters = json_get(call->tool->binding, "parameters");
    cJSON *members = json_new_object(call->arena);
    const cJSON *parameter;

    cJSON_ArrayForEach(parameter, parameters) {
        const char *name = json_get_text(parameter, "name");

        if (!text_equal(json_get_text(parameter, "in"), "body"))
            continue;
        TRY(request_value(call, parameter, out));
        if (!name)
            return NULL;
        json_add(call->arena, members, J_VALUE(name, *out));
    }
    *out = json_count(members) || is_required ? members : NULL;
    return NULL;
}

static const struct error *add_field(const struct call *call, const cJSON *body, const cJSON *field,
                                     struct spelling *form)
{
    const char *name = field->string;
    const cJSON *rules = json_get(json_get(body, "encoding"), name);
    size_t count = form->count;
    const char *broken = spelling_add(form, name, rules, field);

    if (!broken && form->count == count && json_has_text(json_get(body, "needs"), name) &&
        !spelling_spreads(rules, field))
        broken = json_get(parameter_for(call, name), "name")
                     ? REQUIRED_RULE
                     : text_format(call->arena, "has %s, which " REQUIRED_RULE, name);
    return broken ? request_refuse(call, parameter_for(call, name), broken) : NULL;
}

static const struct error *write_form(struct call *call, const cJSON *body, bool is_multipart,
                                      const cJSON *value)
{
    struct spelling form = {
        .place = is_multipart ? SPELL_MULTIPART : SPELL_FORM,
        .max_bytes = MAX_FORM_BYTES,
        /* It is drawn after the arguments are known, so none can hold it. */
        .boundary = is_multipart ? random_id(call->arena) : NULL,
        .text = buf_new(call->arena),
    };
    const cJSON *field;

    if (!cJSON_IsObject(value))
        return request_refuse(call, parameter_for(call, NULL), "must be an object");
    cJSON_ArrayForEach(field, value)
        TRY(add_field(call, body, field, &form));
    if (is_multipart) {
        buf_format(&form.text, "%s--%s--\r\n", form.count ? "\r\n" : "", form.boundary);
        call->request.media_type =
            text_format(call->arena, "multipart/form-data; boundary=%s", form.boundary);
    }
    call->request.body = buf_text(&form.text);
    return NULL;
}

static const struct error *write_text(struct call *call, const cJSON *value)
{
    struct str text = json_kind(value) == JSON_STRING ? json_bytes(call->arena, value)
                                                      : str_of(json_print(call->arena, value));

    if (!utf8_is_text(text))
        return request_refuse(call, parameter_for(call, NULL), "must not hold a NUL");
    call->request.body = text.data;
    return NULL;
}

const struct error *request_build_body(struct call *call)
{
    const cJSON *body = json_get(call->tool->binding, "body");
    const char *format = json_get_text(body, "format");
    const cJSON *value = NULL;

    TRY(assemble(call, json_get_bool_or(body, "required", false), &value));
    if (!value)
        return NULL;
    call->request.media_type = json_get_text(body, "media_type");
    if (text_equal(format, "text"))
        return write_text(call, value);
    if (!text_equal(format, "json"))
        return write_form(call, body, text_equal(format, "multipart"), value);
    call->request.body = json_print(call->arena, value);
    return NULL;
}
