/* An MCP server's tool schemas, which may be of any JSON Schema draft since the fourth. */
#pragma once

#include "common/json/json.h"

struct tool_schemas {
    const cJSON *input;   /* for clients: as the server wrote it, wherever they can take that */
    const cJSON *output;  /* likewise; may be NULL */
    const cJSON *checked; /* what arguments are checked against; NULL if that is `input` */
    cJSON *warnings;      /* an array of text */
};

/* An inputSchema that cannot be served or checked is an error_unsupported. */
const struct error *lock_schemas(struct arena *arena, const cJSON *definition,
                                 struct tool_schemas *out) MUST_CHECK;
