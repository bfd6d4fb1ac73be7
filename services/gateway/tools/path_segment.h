#pragma once

#include "common/base/str.h"

/* Whether a value, once escaped, is one segment of a path for every server. */
bool path_stays_one_segment(struct arena *arena, struct str value);
