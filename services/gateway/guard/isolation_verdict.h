/* What the end of a call says about its backend's health. */
#pragma once

#include "services/gateway/tools/call.h"

enum verdict {
    VERDICT_NONE,
    VERDICT_ANSWERED, /* if only with a refusal, or an error of its own */
    VERDICT_FAULT,
};

/* Whether so little of the call's time is left that silence would not be the backend's fault. */
bool verdict_is_rushed(const struct call *call);

enum verdict verdict_on(const struct call *call, const struct error *error, bool was_rushed);
