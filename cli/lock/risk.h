/* How much harm a call can do: "read", "write" or "destructive". */
#pragma once

#include "cli/openapi.h"
#include "common/config/lock.h"

/* For an operation whose risk the operator has not set. */
const char *lock_usual_risk(struct arena *arena, const struct operation *operation);

/* A definition's "annotations". */
const cJSON *lock_hints(struct arena *arena, const char *title, struct tool_traits tool,
                        bool risk_was_set);

/* For an MCP server's tool whose risk the operator has not set. */
const char *lock_offered_risk(const struct upstream *upstream, const cJSON *definition);
const cJSON *lock_offered_hints(struct arena *arena, const struct upstream *upstream,
                                const cJSON *definition, const char *title, const char *risk);
