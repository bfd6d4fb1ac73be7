#pragma once

#include "common/json/json.h"

/* Records as aligned columns, named for the first one's members. Values are other people's words,
 * so nothing in them can control the terminal. */
const char *table_of(struct arena *arena, const cJSON *records);
