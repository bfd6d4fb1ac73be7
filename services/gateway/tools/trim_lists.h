/* Parses a large reply without the items that no cut could keep. */
#pragma once

#include "common/json/json.h"

/* Each list stops once it has more than `room` printed characters. NULL if it does not parse. */
const cJSON *trim_lists_parse(struct arena *arena, const char *json, size_t room);

/* How many items or members a container in that tree had. */
size_t trim_lists_count(const cJSON *container);
