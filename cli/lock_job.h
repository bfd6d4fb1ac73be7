/* Checks a tool's `job` block against its backend, and fills in the defaults. */
#pragma once

#include "cli/openapi.h"
#include "common/config/config.h"

struct compiled_backend {
    const struct config *config;
    const cJSON *settings;
    const struct openapi *api;
    const struct operation *operations;
    const cJSON *tools; /* the entries of those that are exposed, by name */
};

/* The "job" of the tool's entry (see common/config/lock.h), or NULL if it starts none. */
const struct error *lock_job(const struct compiled_backend *backend, const char *tool,
                             const cJSON **out) MUST_CHECK;
