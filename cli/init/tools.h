/* Chooses the tools that `tenantgate init` exposes, and locks them. */
#pragma once

#include "cli/init/plan.h"
#include "cli/lock.h"

struct chosen_tools {
    struct lock lock;
    const char *const *names;
    size_t withheld; /* how many more the API could offer */
};

/* Adds its choice to `values`, for the config's template. Nothing is written. */
const struct error *choose_tools(const struct plan *plan, cJSON *values,
                                 struct chosen_tools *out) MUST_CHECK;

/* "a, b and c", or the first few and how many more. */
const char *name_a_few(struct arena *arena, const char *const *names);
