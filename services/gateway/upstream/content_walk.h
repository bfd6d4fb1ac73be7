/* One walk over the result of a tool, a prompt, a read or a completion. It is made on the way in,
 * and again once hooks and cleaning have had their turn. */
#pragma once

#include "services/gateway/tools/call.h"

#define CONTENT_MAX_COMPLETIONS 100

/* It is given each block, and each resource's contents, to change. False if one is malformed. */
typedef bool content_visitor(void *context, cJSON *piece);

/* A copy with only the members that MCP defines for the call's purpose. NULL if it is malformed. */
cJSON *content_walk(const struct call *call, const cJSON *result, content_visitor *visit,
                    void *context);

/* The member of a piece that holds base64 data, or NULL. */
const char *content_binary_key(const cJSON *piece);
bool content_is_base64(const char *data);
