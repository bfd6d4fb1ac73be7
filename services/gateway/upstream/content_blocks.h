/* The shapes that MCP gives to content. Each function gives a copy with only the members that MCP
 * defines and that are of the right type, or NULL if one that it requires is not among them. */
#pragma once

#include "common/json/json.h"

/* Text, an image, audio, an embedded resource or a link to one. */
cJSON *blocks_vet(struct arena *arena, const cJSON *block);

/* A resource's contents: its text, or its blob. */
cJSON *blocks_vet_contents(struct arena *arena, const cJSON *contents);

cJSON *blocks_text(struct arena *arena, const char *text);
