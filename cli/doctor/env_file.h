#pragma once

#include "common/base/error.h"

/* Sets the variables of a file of NAME=value lines, as Compose and shells both read them: with
 * `export`, comments and quotes, but no expansion. A setting that the environment has, as NAME or
 * as NAME_FILE, stays. After a bad line it goes on, and returns the first error, which never quotes
 * the file. */
const struct error *env_file_load(struct arena *arena, const char *path) MUST_CHECK;
