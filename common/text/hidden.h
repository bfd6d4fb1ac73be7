/* Characters that a model reads and a person cannot see. */
#pragma once

#include "common/text/cuts.h"

/* Whether it has no glyph: Unicode's default ignorable code points, and the annotation marks. */
bool hidden_is_invisible(int32_t code);

/* Cuts the invisible characters, except those that spell the text around them, and the control
 * characters, except tab, CR and LF. */
void hidden_find(struct str text, struct cuts *cuts);
