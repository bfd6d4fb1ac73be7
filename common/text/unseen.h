/* The characters that a person who reviews a text could miss, on a page or in a terminal. */
#pragma once

#include "common/base/buf.h"

/* Those that draw nothing, look like a space or reorder their neighbours, except for the space and
 * the line feed themselves. */
bool unseen_includes(int32_t code);

/* As JSON spells it. */
void unseen_add_escape(struct buf *out, unsigned code);
