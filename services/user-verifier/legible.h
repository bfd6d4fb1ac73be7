/* Text for a person who must see all of it before agreeing to it. */
#pragma once

#include "common/json/json.h"

/* Spells as a JSON escape each character that draws nothing, looks like a space, reorders its
 * neighbours or piles up over them. Spaces and line feeds stay. JSON text keeps its meaning. */
const char *legible_text(struct arena *arena, const char *text);
/* A member of `object`, so spelled, for a page's values. */
struct json_member legible_member(struct arena *arena, const cJSON *object, const char *key);
