/* For files that others wrote, where one flaw should cost only the part that holds it. A config or
 * a request is never read so. */
#pragma once

#include "common/json/json.h"

/* Like json_parse_within and yaml_parse, but these leave repeated keys in, drop a key that is not
 * text, and replace a character that they cannot hold. They then set *is_flawed, and the tree is
 * fit only for json_settle. With a NULL `is_flawed` they are strict. */
const struct error *json_parse_flawed(struct arena *arena, struct str text,
                                      struct json_limits limits, bool *is_flawed,
                                      cJSON **out) MUST_CHECK;
const struct error *yaml_parse_flawed(struct arena *arena, const char *name, struct str text,
                                      struct json_limits limits, bool *is_flawed,
                                      cJSON **out) MUST_CHECK;

/* A copy without repeated keys: objects are joined, and of other values the first stays. It adds a
 * sentence for each flaw to the array `notes`, up to 20. NULL if the arena has failed. */
const cJSON *json_settle(struct arena *arena, const char *name, const cJSON *root, cJSON *notes);

/* Whether the value may not be what its author meant. J_VALUE keeps the mark. */
bool json_is_doubtful(const cJSON *value);
void json_doubt(cJSON *value);
