/* Sends a file of JSON Lines to report-api in batches, which checks and stages them, and then
 * commits them all at once. */
#pragma once

#include "cli/commands.h"

const struct error *command_load(struct arena *arena, const struct options *options);
