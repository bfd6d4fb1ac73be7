#pragma once

#include "common/base/str.h"

/* `edited` is `original` with other text in some strings. Gives a suffix to each edited key that
 * equals another of its object, so that no member is lost and none can pose as another. */
const char *json_keys_set_apart(struct arena *arena, const char *original, const char *edited);
