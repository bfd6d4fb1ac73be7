/* The parts of `tenantgate explain`. */
#pragma once

#include "cli/commands.h"
#include "common/json/json.h"

/* A flag's JSON, written in place or as @FILE. NULL if the flag was not given. */
const struct error *explain_read_object(struct arena *arena, const struct options *options,
                                        const char *flag, const cJSON **out) MUST_CHECK;

/* What the gateway would answer for a connection with the facts in the flags. */
const struct error *explain_offline(struct arena *arena, const struct options *options,
                                    const cJSON **out) MUST_CHECK;

/* For a terminal. */
const char *explain_print_list(struct arena *arena, const cJSON *tools);
const char *explain_print_tool(struct arena *arena, const cJSON *tool);
