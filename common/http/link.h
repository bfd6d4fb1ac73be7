/* The Link header (RFC 8288). */
#pragma once

#include "common/base/str.h"

/* The target of the first link with this relation, as written, or NULL. `header` may be NULL. */
const char *link_find(struct arena *arena, const char *header, const char *relation);
