/* Reading a profile as an endpoint's tenant.pick says. */
#pragma once

#include "common/config/config.h"

/* What stands where the list of tenants should. */
const cJSON *picker_entries(const struct tenant_picker *picker, struct arena *arena,
                            const cJSON *profile);

/* An entry is an object, or else just the id. NULL if it has none. */
const char *picker_id(const struct tenant_picker *picker, struct arena *arena, const cJSON *entry);

/* The tenant's entry, or NULL. */
const cJSON *picker_find(const struct tenant_picker *picker, struct arena *arena,
                         const cJSON *profile, const char *tenant);
