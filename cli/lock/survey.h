/* Asks an MCP server what it offers, with the credential that the config gives for that. */
#pragma once

#include "cli/lock/locker.h"

/* Sets the backend's `survey` and `oauth`. */
const struct error *lock_survey(const struct locker *l, struct locked_backend *backend) MUST_CHECK;
