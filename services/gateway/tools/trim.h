/* Smaller copies of valid JSON text. */
#pragma once

#include "common/base/buf.h"

/* Only the members at these dotted paths, which step through lists without an index. NULL unless it
 * is an object or a list, or if the arena fails. */
const char *trim_to_fields(struct arena *arena, const char *json, const char *const *paths);

/* About `room` characters of it. Lists lose their last items and texts their ends;
 * short members, such as a total or a cursor, stay. Says in `places` where the first few cuts are.
 * JSON that repeats a key is cut as one text. */
const char *trim_to_size(struct arena *arena, const char *json, size_t room, struct buf *places);
