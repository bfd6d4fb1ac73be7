/* An upstream's result on its way to the client. Hooks and cleaning see it in between, as JSON
 * text.
 */
#pragma once

#include "services/gateway/tools/call.h"

/* The members that MCP defines, without _meta. Base64 data, which is no text to clean, moves to
 * call->upstream.binaries and leaves a token in its place. NULL if the result is malformed. */
const cJSON *content_take(struct call *call, const cJSON *result);

/* A stage. Makes call->upstream.result of what has become of that: with its data back, cut to
 * result_characters, with any warning, and in a form that the client's revision knows. */
const struct error *content_shape(struct call *call);
