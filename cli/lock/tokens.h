/* Roughly what tool definitions take of a model's context. docs/lock.md gives the method's error.
 */
#pragma once

#include "common/config/lock.h"

/* {"name", "search", "tools", "listed", "tokens", "largest": [{"tool", "tokens"}]}, where the last
 * three are of what tools/list returns. */
const cJSON *lock_endpoint_cost(struct arena *arena, const cJSON *lock,
                                const struct endpoint *endpoint);
