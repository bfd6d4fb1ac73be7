/* The values of a binding's parameters, before they are spelled. */
#pragma once

#include "services/gateway/tools/call.h"

#define REQUIRED_RULE "is required, so it must not be null or empty"

/* Given, fixed or bound, and with its bound members filled in. NULL if there is none. */
const struct error *request_value(const struct call *call, const cJSON *parameter,
                                  const cJSON **out) MUST_CHECK;

/* The value breaks a rule, such as "must not be empty". The model is blamed only for an argument.
 */
const struct error *request_refuse(const struct call *call, const cJSON *parameter,
                                   const char *rule) NEVER_NULL;
