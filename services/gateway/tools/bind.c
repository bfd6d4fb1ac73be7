#include "services/gateway/tools/bind.h"

#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/host.h"
#include "services/gateway/tools/profile.h"

const struct error *bind_add_value(const struct call *call, const char *field, const cJSON *value,
                                   cJSON *values)
{
    json_set(call->arena, values, J_VALUE(field, value));
    if (cJSON_IsBool(value) || field_identifier(value))
        return NULL;
    return error_because(call->arena, &failure_identity_incomplete,
                         "%s is missing, or is not a number, a boolean or 1 to 255 bytes of text",
                         field);
}

const struct error *bind_choose_host(struct call *call)
{
    call->bound.base_url = host_base_url(call->arena, call->tool->backend, call->bound.values);
    return call->bound.base_url
               ? NULL
               : error_because(call->arena, &failure_identity_incomplete,
                               "the bound values make no host that is listed under hosts");
}

/* *profile is fetched when the first field needs it. */
static const struct error *resolve(struct call *call, const char *text, const cJSON **profile,
                                   cJSON *values)
{
    struct field field = field_parse(text);
    const cJSON *value = caller_field(call->caller, call->arena, field);

    if (field.kind == FIELD_PROFILE && !*profile)
        TRY(profile_get(call, call->tool->backend, profile));
    if (field_needs_profile(field))
        value = json_at_path(
            call->arena, field.kind == FIELD_PROFILE ? *profile : call->tenant_entry, field.name);
    return bind_add_value(call, text, value, values);
}

const struct error *bind_resolve(struct call *call)
{
    const cJSON *fields = json_get(call->tool->binding, "bound");
    cJSON *values = json_new_object(call->arena);
    const cJSON *profile = NULL;
    const cJSON *field;

    cJSON_ArrayForEach(field, fields)
        TRY(resolve(call, json_text(field), &profile, values));
    for (const struct bind *bind = call->tool->backend->binds; bind->name; bind++)
        if (bind->place == BIND_HOST)
            TRY(resolve(call, bind->field, &profile, values));
    call->bound.values = values;
    return bind_choose_host(call);
}
