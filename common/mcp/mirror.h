/* The parts of a tool call that modern MCP repeats in headers, for proxies to route by. */
#pragma once

#include "common/json/json.h"

/* Whether an x-mcp-header, which may be NULL, can follow "Mcp-Param-". */
bool mirror_is_header_name(const char *name);

/* The text as it is, or in MCP's base64 wrapping if a header could not carry it. */
const char *mirror_value(struct arena *arena, struct str text);

/* Adds an Mcp-Param-* header for each argument whose schema has x-mcp-header. */
void mirror_arguments(struct arena *arena, const cJSON *schema, const cJSON *arguments,
                      cJSON *headers);
