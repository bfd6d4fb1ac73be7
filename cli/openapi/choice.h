#pragma once

#include "common/json/json.h"

/* Makes the converted oneOf or anyOf of `schema` mean what OpenAPI's discriminators do. */
void choice_loosen(struct arena *arena, const cJSON *source, cJSON *schema);
