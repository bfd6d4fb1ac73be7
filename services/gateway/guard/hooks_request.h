/* What a hook is sent. The shapes are those of Arcade's webhooks, with a backend as a toolkit and
 * more in `context`. None holds a credential or a value from a profile. */
#pragma once

#include "common/config/hooks.h"
#include "services/gateway/tools/call.h"

struct hook_question {
    const struct hook *hook;
    enum hook_point point;
    const char *execution_id;    /* for pre and post */
    const struct error *failure; /* for post, if the call failed */
};

bool hooks_cover(const struct hook *hook, const struct tool *tool);

/* The body, in `arena`, which need not be the call's. */
const struct error *hooks_request_build(struct arena *arena, const struct call *call,
                                        const struct hook_question *question,
                                        const char **out) MUST_CHECK;
