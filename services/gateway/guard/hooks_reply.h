/* Reads what a hook answered. Anything that is not fully understood is an error: a misspelt
 * "deny" or "override" must not pass for a plain yes. */
#pragma once

#include "common/config/hooks.h"
#include "services/gateway/tools/catalog.h"

#define HOOK_SHOWN '+'
#define HOOK_HIDDEN '-'

enum hook_code {
    HOOK_OK,
    HOOK_CHECK_FAILED,
    HOOK_RATE_LIMIT_EXCEEDED,
};

struct hook_answer {
    enum hook_code code;
    const char *message;    /* fit to show; may be NULL */
    const char *override;   /* JSON text of the new inputs or output; may be NULL */
    const char *visibility; /* from an access hook: HOOK_SHOWN or HOOK_HIDDEN for each tool */
};

/* Its cause is for the log, and quotes no value from the reply. */
extern const struct error hooks_invalid_reply;

/* Of a pre or post hook. `max_depth` is for the override. */
const struct error *hooks_reply_read_verdict(struct arena *arena, struct str body,
                                             enum hook_point point, size_t max_depth,
                                             struct hook_answer *out) MUST_CHECK;

/* `tools` are in the order of their names. */
const struct error *hooks_reply_read_access(struct arena *arena, struct str body,
                                            const struct tool *tools, size_t count,
                                            struct hook_answer *out) MUST_CHECK;
