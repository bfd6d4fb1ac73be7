#pragma once

#include "cli/lock/locker.h"

/* The endpoint's tools, as an array of "backend/tool". Every backend must be locked first. */
const struct error *lock_endpoint(const struct locker *l, const struct endpoint *endpoint,
                                  const cJSON **out) MUST_CHECK;

/* Adds to the endpoint's section its "prompts", "resources", "templates" and "instructions". */
const struct error *lock_endpoint_items(const struct locker *l, const struct endpoint *endpoint,
                                        cJSON *section) MUST_CHECK;
