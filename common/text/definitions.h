/* Looks for signs that a definition was written to mislead a model, or the person who reviews it.
 * This is a heuristic: docs/scan.md says what it finds and what it misses.
 *
 * Add every backend's tools to one `struct tool_names`, then scan each definition. */
#pragma once

#include "common/json/json.h"

#define DEFINITION_MAX_FINDINGS 8

/* Each member is short, printable ASCII. */
struct definition_finding {
    /* "invisible", "instruction", "other_tool", "credential_file" or "look_alike" */
    const char *kind;
    const char *path;    /* a JSON pointer into the definition, such as /inputSchema/title */
    const char *reason;  /* "tells the model to keep something from the user" */
    const char *excerpt; /* with any other character spelled out, as in <U+200B> */
};

struct tool_name {
    const char *backend;
    const char *listed; /* as clients see it, with the backend's prefix */
    const char *own;    /* as its server has it */
};

struct tool_names;

/* It starts with the gateway's own tools. If the arena fails this is NULL, which the other
 * functions accept. The names must live as long as the arena. */
struct tool_names *tool_names_new(struct arena *arena);
void tool_names_add(struct tool_names *names, struct tool_name tool);

/* Reads every string and key of a tool, prompt, resource, template or instructions. For all but a
 * tool, `subject` has only its backend. The list ends with a NULL kind, and is never NULL. It is
 * empty if the arena fails, so check for that before trusting an empty one. */
const struct definition_finding *definitions_scan(struct arena *arena,
                                                  const struct tool_names *names,
                                                  struct tool_name subject,
                                                  const cJSON *definition);
