/* Text for a person who must see all of it before agreeing to it. */
#pragma once

#include "common/base/str.h"

/* Spells as a JSON escape each character that draws nothing, looks like a space, reorders its
 * neighbours or piles up over them. Spaces and line feeds stay. JSON text keeps its meaning. */
const char *approval_text_reveal(struct arena *arena, const char *text);
