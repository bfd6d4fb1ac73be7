/* The values that a backend's `bind:` takes from the verified caller. */
#pragma once

#include "services/gateway/tools/call.h"

/* A stage. Sets call->bound, with just what the tool needs. */
const struct error *bind_resolve(struct call *call);

/* Adds one field's value, if it is fit to be sent. A request without it must not be. */
const struct error *bind_add_value(const struct call *call, const char *field, const cJSON *value,
                                   cJSON *values) MUST_CHECK;

/* Sets the call's base URL from its bound values. */
const struct error *bind_choose_host(struct call *call) MUST_CHECK;
