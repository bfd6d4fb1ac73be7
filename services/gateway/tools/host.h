#pragma once

#include "common/config/config.h"

/* The backend's base URL, with each host bind's value from `values`, which is keyed by field.
 * NULL unless that makes a host which the config allows. */
const char *host_base_url(struct arena *arena, const struct backend *backend, const cJSON *values);
