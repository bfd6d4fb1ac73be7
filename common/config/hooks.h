/* The operator's webhooks, as docs/hooks.md describes them. */
#pragma once

#include "common/config/config.h"

enum hook_point {
    HOOK_ACCESS,
    HOOK_PRE,
    HOOK_POST,
    HOOK_POINT_COUNT,
};

struct hook {
    const char *name;
    const char *url; /* without a trailing slash. Only the gateway gets this and the secret */
    struct secret secret;
    bool is_at[HOOK_POINT_COUNT];
    const char *const *endpoints;      /* NULL for all */
    const struct tool_selector *tools; /* NULL for all */
    bool fails_open;
    int timeout_seconds;
    int retries;
    int cache_seconds;
};

/* In the file's order. */
struct hooks {
    const struct hook *items;
    size_t count;
};

/* As the config, the hook's URL and metrics spell it. */
const char *hook_point_name(enum hook_point point);

bool hook_runs_at(const struct hook *hook, enum hook_point point, const struct endpoint *endpoint);
