#include "common/config/picker.h"

const cJSON *picker_entries(const struct tenant_picker *picker, struct arena *arena,
                            const cJSON *profile)
{
    return picker->list ? json_at_path(arena, profile, picker->list) : profile;
}

const char *picker_id(const struct tenant_picker *picker, struct arena *arena, const cJSON *entry)
{
    return field_identifier(cJSON_IsObject(entry) ? json_at_path(arena, entry, picker->id) : entry);
}

const cJSON *picker_find(const struct tenant_picker *picker, struct arena *arena,
                         const cJSON *profile, const char *tenant)
{
    const cJSON *entries = picker_entries(picker, arena, profile);
    const cJSON *entry;

    cJSON_ArrayForEach(entry, entries)
        if (cJSON_IsArray(entries) && text_equal(picker_id(picker, arena, entry), tenant))
            return entry;
    return NULL;
}
