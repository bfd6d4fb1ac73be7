/* An MCP server's tools and results, for a person to read. */
#pragma once

#include "common/json/json.h"

/* As a table, on standard output. */
void client_print_tools(struct arena *arena, const cJSON *tools);

/* With a placeholder for content that is not text. It is not yet safe for a terminal. */
const char *client_result_text(struct arena *arena, const cJSON *result);
