/* Ranks tools against a request in words: BM25F, raised where the request covers a tool's title or
 * asks for its kind of action. docs/search.md says how the weights were chosen. */
#pragma once

#include "services/gateway/tools/search_index.h"

struct search_hit {
    const struct tool *tool;
    double score;
};

struct search_hits {
    struct search_hit *hits; /* best first, and equals by name */
    size_t count;
};

/* `visible` has a flag for each of the index's entries. The others count for nothing: the outcome
 * is that of an index which never held them. */
const struct error *search_rank(struct arena *arena, const struct search_index *index,
                                const bool *visible, const char *query,
                                struct search_hits *out) MUST_CHECK;
