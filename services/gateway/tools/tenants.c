#include "services/gateway/tools/tenants.h"

#include "common/base/utf8.h"
#include "services/gateway/tools/bind.h"
#include "services/gateway/tools/failures.h"
#include "services/gateway/tools/profile.h"

#define MAX_OFFERED 1000
#define MAX_NAME_CHARS 100

static const struct error *read_entries(struct call *call, const cJSON **out)
{
    const struct tenant_picker *picker = &call->caller->endpoint->picker;
    const cJSON *profile;

    TRY(profile_get(call, picker->backend, &profile));
    *out = picker->list ? json_at_path(call->arena, profile, picker->list) : profile;
    /* Some encoders write an empty list as null. */
    if (cJSON_IsArray(*out) || cJSON_IsNull(*out))
        return NULL;
    return error_because(call->arena, &failure_unavailable,
                         "the profile has no list where tenant.pick.list says");
}

/* An entry is an object, or else just the id. NULL if it has none. */
static const char *id_of(const struct call *call, const cJSON *entry)
{
    const char *path = call->caller->endpoint->picker.id;

    return bind_identifier(cJSON_IsObject(entry) ? json_at_path(call->arena, entry, path) : entry);
}

const struct error *tenants_list(struct call *call, const cJSON **out)
{
    const char *name_path = call->caller->endpoint->picker.name;
    struct arena *arena = call->arena;
    cJSON *offered = json_new_array(arena);
    const cJSON *entries;
    const cJSON *entry;
    size_t count = 0;

    TRY(read_entries(call, &entries));
    cJSON_ArrayForEach(entry, entries) {
        const char *id = id_of(call, entry);
        const char *name =
            utf8_label(arena, json_text(json_at_path(arena, entry, name_path)), MAX_NAME_CHARS);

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
    const cJSON *entries;

    if (!call->caller->endpoint->picker.backend)
        return NULL;
    TRY(read_entries(call, &entries));
    cJSON_ArrayForEach(call->tenant_entry, entries)
        if (text_equal(id_of(call, call->tenant_entry), call->caller->tenant))
            return NULL;
    return error_say(call->arena, &failure_access_denied,
                     "The user no longer belongs to the organization that this connection is for. "
                     "They can connect again and choose another.");
}
