/* A backend's `tools`: the operator's settings, under a tool's original name or a pattern. */
#pragma once

#include "cli/lock/backend.h"

/* All that applies to one tool, as one object. A name beats a pattern, and a later pattern an
 * earlier one; `arguments` merge one by one, and those from a pattern are marked "optional". */
const cJSON *lock_settings_for(struct arena *arena, const cJSON *written, const char *name,
                               const char *full_name);

/* Where to point when the compiler refuses a tool's settings. */
const cJSON *lock_settings_origin(const struct locked_backend *backend,
                                  const struct candidate *tool);

const struct error *lock_settings_check(const struct locker *l,
                                        const struct locked_backend *backend) MUST_CHECK;
