/* Which brands a text mentions: by any of their names, as a whole word, in any case and any Unicode
 * normal form. Accents count, so "Café" is neither "Cafe" nor "Caf". */
#pragma once

#include "common/base/error.h"
#include "common/base/str.h"

#define MENTION_MAX_BRANDS 64

struct mentions;

/* NULL if the arena has failed. Its memory grows with the longest text, not with their number. */
struct mentions *mentions_new(struct arena *arena);

const struct error *mentions_add_name(struct mentions *mentions, size_t brand,
                                      const char *name) MUST_CHECK;

/* Sets bit N of *brands if the text mentions brand N. */
const struct error *mentions_find(struct mentions *mentions, struct str text,
                                  uint64_t *brands) MUST_CHECK;
