/* Runs the scan of common/text/definitions.h over what is to be locked, and records its findings.
 */
#pragma once

#include "cli/lock/locker.h"

/* Once every backend is listed: the tools that some endpoint selects. */
const struct tool_names *lock_tool_names(const struct locker *l);

/* Whether an MCP server's definition must be left out: it has findings, and its pin is not
 * accepted. For all but a tool, `subject` has only its backend. */
bool lock_scan_blocks(const struct locker *l, const struct backend *backend, const char *about,
                      struct tool_name subject, const cJSON *offered) MUST_CHECK;

/* The operator wrote an API's tools, or chose who did, so a finding there is a warning. */
void lock_scan_own(const struct locker *l, const struct candidate *tool);

void lock_warn_of_unseen_pins(const struct locker *l, const struct locked_backend *backend);
