/* The characters that YAML does not allow in a file (YAML 1.2, section 5.1). */
#pragma once

#include "common/base/str.h"

#define YAML_STAND_IN "\uFFFD"

/* With YAML_STAND_IN for each of them, and for a NUL only if `with_nul`. It is the very same text
 * if there is none, or if it is UTF-16. */
struct str yaml_text_mended(struct arena *arena, struct str text, bool with_nul);
