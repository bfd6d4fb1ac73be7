/* Smaller copies of a JSON value. They share what they keep with the original. */
#pragma once

#include "common/base/buf.h"
#include "common/json/json.h"

/* Only the members at these dotted paths, which step through lists without an index. */
const cJSON *trim_to_fields(struct arena *arena, const cJSON *value, const char *const *paths);

/* About `room` characters of it when printed. Lists lose their last items and texts their ends;
 * short members, such as a total or a cursor, stay. Says in `places` where the first few cuts are.
 */
const cJSON *trim_to_size(struct arena *arena, const cJSON *value, size_t room, struct buf *places);
