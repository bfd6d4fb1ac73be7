/* What the model is shown of a backend's reply. */
#pragma once

#include "services/gateway/tools/call.h"

#define RESULT_WARNING_MEMBER "_warning"
/* How a warning about suspect text begins. */
#define RESULT_WARNING_LEAD "The service's reply holds "

/* A stage. Keeps the chosen fields, cuts what is too long, and points to the next page. */
const struct error *result_shape(struct call *call);

/* Narrows the JSON to the tool's result_fields, if it has any. */
const struct error *result_keep_fields(const struct call *call, const char **json) MUST_CHECK;

/* All of the reply as an object, whatever the model is shown, with any warning. */
const struct error *result_parse_whole(const struct call *call, const cJSON **out) MUST_CHECK;
