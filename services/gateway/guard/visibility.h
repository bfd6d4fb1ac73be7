/* Which of an endpoint's tools a caller may know of. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/tools/call.h"

/* The tool of that name, or NULL if there is none or it is hidden: nobody may tell which. */
const struct error *visibility_find(struct call *call, const char *name, const struct tool **out);
