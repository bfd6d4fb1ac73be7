/* Other people's text, made safe to print in full. */
#pragma once

#include "common/json/json.h"

/* Writes as \uXXXX each character that could control a terminal, or hide or reorder what is around
 * it. Line breaks and tabs stay. Text that is JSON stays JSON, with the same value. */
const char *terminal_text(struct arena *arena, const char *text);

/* On one line. */
const char *terminal_json(struct arena *arena, const cJSON *value);

/* For text that a person must review: also whatever a font may draw as nothing, or as a blank. */
const char *terminal_revealed(struct arena *arena, const char *text);
