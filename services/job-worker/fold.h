/* Text in the form in which names are compared: case-folded, decomposed, trimmed and singly spaced.
 */
#pragma once

#include <wchar.h>

#include "common/base/error.h"
#include "common/base/str.h"

/* Start with a zeroed one. Folding into it again reuses its memory. */
struct folded {
    wchar_t *codes; /* ends with a zero */
    size_t len;
    size_t capacity;
};

const struct error *fold(struct arena *arena, struct str text, struct folded *out) MUST_CHECK;
