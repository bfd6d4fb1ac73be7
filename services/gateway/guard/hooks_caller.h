/* Puts one question to one hook, with its retries, and decides what a failure means. */
#pragma once

#include "services/gateway/guard/hooks_reply.h"
#include "services/gateway/guard/hooks_request.h"

#define HOOKS_LAYER "hooks"

struct hook_caller {
    struct http_client *http;
    struct cache *visibilities; /* by access hook and connection */
};

void hooks_caller_declare_metrics(const struct hook *hook);

/* A hook that is down and fails open gives an answer that is all zeros: a yes that changes nothing.
 * Any other failure is &failure_unavailable. Both are logged, and marked on the call. */
const struct error *hooks_caller_ask(struct call *call, const struct hook_question *question,
                                     struct hook_answer *out) MUST_CHECK;
