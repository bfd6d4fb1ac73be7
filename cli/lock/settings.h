/* A backend's `tools`: the operator's settings, under a tool's original name or a pattern. */
#pragma once

#include "cli/lock/locker.h"

/* All that applies to one tool, as one object. A name beats a pattern, and a later pattern an
 * earlier one; `arguments` merge one by one, and those from a pattern are marked "optional". */
cJSON *lock_settings_for(struct arena *arena, const cJSON *written, const char *name,
                         const char *full_name);

/* Where to point when the compiler refuses a tool's settings. */
const cJSON *lock_settings_origin(const struct locked_backend *backend,
                                  const struct candidate *tool);

const struct error *lock_settings_check(const struct locker *l,
                                        const struct locked_backend *backend) MUST_CHECK;

/* Once the tools are compiled: a mistyped argument under a pattern would silently hide nothing. */
void lock_settings_warn_of_unused(const struct locker *l, const struct locked_backend *backend);
