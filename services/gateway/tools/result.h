/* What the model is shown of a backend's reply. */
#pragma once

#include "services/gateway/tools/call.h"

/* A stage. Keeps the chosen fields, cuts what is too long, and points to the next page. */
const struct error *result_shape(struct call *call);

/* All of the reply as an object, whatever the model is shown. */
const struct error *result_parse_whole(const struct call *call, const cJSON **out) MUST_CHECK;
