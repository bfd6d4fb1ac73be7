/* Rules against the tools that a lock holds. */
#pragma once

#include "common/config/rules.h"

/* Refuses a rule that cannot do what it says for the tools that are in the lock. */
const struct error *rules_check_lock(const struct config *config, const cJSON *lock) MUST_CHECK;

/* The tool "<backend>/<tool>". Its entry is NULL if there is none. */
struct ruled_tool rules_tool_in_lock(const struct config *config, const cJSON *lock,
                                     const char *qualified_name);

/* The endpoint's tools and then its items, ending with a NULL entry. NULL if the arena has failed.
 */
struct ruled_tool *rules_tools_on(const struct config *config, const cJSON *lock,
                                  const struct endpoint *endpoint);
