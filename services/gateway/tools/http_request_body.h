#pragma once

#include "services/gateway/tools/call.h"

/* Sets the request's body and its media type, or leaves both NULL. */
const struct error *request_build_body(struct call *call) MUST_CHECK;
