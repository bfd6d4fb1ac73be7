#include "services/gateway/tools/tenants.h"

#include "common/base/utf8.h"
#include "common/config/picker.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/profile.h"

#define MAX_OFFERED 1000
#define MAX_NAME_CHARS 100

static const struct error *read_profile(struct call *call, const cJSON **out)
{
    const struct tenant_picker *picker = &call->caller->endpoint->picker;
    const cJSON *entries;

    TRY(profile_get(call, picker->backend, out));
    entries = picker_entries(picker, call->arena, *out);
    /* Some encoders write an empty list as null. */
    if (cJSON_IsArray(entries) || cJSON_IsNull(entries))
        return NULL;
    return error_because(call->arena, &failure_unavailable,
                         "the profile has no list where tenant.pick.list says");
}

const struct error *tenants_list(struct call *call, const cJSON **out)
{
    const struct tenant_picker *picker = &call->caller->endpoint->picker;
    struct arena *arena = call->arena;
    cJSON *offered = json_new_array(arena);
    const cJSON *entries;
    const cJSON *profile;
    const cJSON *entry;
    size_t count = 0;

    TRY(read_profile(call, &profile));
    entries = picker_entries(picker, arena, profile);
    cJSON_ArrayForEach(entry, entries) {
        const char *id = picker_id(picker, arena, entry);
        const char *name =
            utf8_label(arena, json_text(json_at_path(arena, entry, picker->name)), MAX_NAME_CHARS);

        if (id && count++ < MAX_OFFERED)
            json_add(
                arena, offered,
                J_VALUE(NULL, JSON(arena, J_TEXT("id", id), J_TEXT("label", *name ? name : NULL))));
    }
    *out = offered;
    if (json_count(entries) && !count)
        return error_because(arena, &failure_unavailable,
                             "no tenant in the profile has an id where tenant.pick.id says");
    return NULL;
}

const struct error *tenants_check_membership(struct call *call)
{
    const struct tenant_picker *picker = &call->caller->endpoint->picker;
    const cJSON *profile;

    if (!picker->backend)
        return NULL;
    TRY(read_profile(call, &profile));
    call->tenant_entry = picker_find(picker, call->arena, profile, call->caller->tenant);
    if (call->tenant_entry)
        return NULL;
    return error_say(call->arena, &failure_access_denied,
                     "The user no longer belongs to the organization that this connection is for. "
                     "They can connect again and choose another.");
}
