/* The bytes of one text that are to go. Scanners add to it in any order, and may overlap. */
#pragma once

#include "common/base/buf.h"

struct cuts {
    size_t text_len;
    struct buf marks; /* empty, or a byte for each of the text's */
};

struct cuts cuts_new(struct arena *arena);

void cuts_add(struct cuts *cuts, size_t start, size_t end);

/* Begins on another text, in the same memory. */
static inline void cuts_reset(struct cuts *cuts, size_t text_len)
{
    cuts->text_len = text_len;
    cuts->marks.len = 0;
}

static inline bool cuts_any(const struct cuts *cuts)
{
    return cuts->marks.len > 0;
}

static inline bool cuts_has(const struct cuts *cuts, size_t at)
{
    return at < cuts->marks.len && cuts->marks.data[at];
}
