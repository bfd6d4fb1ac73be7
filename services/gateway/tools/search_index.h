/* An inverted index of one endpoint's tools. It is built at start-up, and then only read. It holds
 * no totals, since those must count only the tools that a caller may see. */
#pragma once

#include "services/gateway/tools/catalog.h"
#include "services/gateway/tools/search_english.h"
#include "services/gateway/tools/search_words.h"

/* Marks a term that is the initials of a few words in a title: "^po" for "purchase order". */
#define SEARCH_INITIALS_MARK '^'
#define SEARCH_MAX_INITIALS 3

enum search_field {
    SEARCH_NAME,
    SEARCH_TITLE,
    SEARCH_TAGS,
    SEARCH_PATH,
    SEARCH_DESCRIPTION,
    SEARCH_ARGUMENTS, /* their names, and the values of their enums */
    SEARCH_ARGUMENT_DESCRIPTIONS,
    SEARCH_FIELD_COUNT,
};

/* The name and the title, in which a term's places are kept. */
#define SEARCH_HEADING_COUNT (SEARCH_TITLE + 1)

/* One term in one tool. */
struct search_posting {
    char term[SEARCH_WORD_BYTES];
    uint32_t tool;                         /* its place in `entries` */
    uint32_t places[SEARCH_HEADING_COUNT]; /* a bit for each of the first 32 words */
    uint16_t counts[SEARCH_FIELD_COUNT];
};

struct search_entry {
    const struct tool *tool;
    enum search_action action;
    uint16_t lengths[SEARCH_FIELD_COUNT]; /* in terms */
};

struct search_index {
    struct search_entry *entries;
    size_t entry_count;
    struct search_posting *postings; /* by term, and then by tool */
    size_t posting_count;
};

const struct error *search_index_build(struct arena *arena, const struct tool *tools, size_t count,
                                       const struct search_index **out) MUST_CHECK;

/* The first posting whose term is not before `term`; or else the end of the postings. */
const struct search_posting *search_index_seek(const struct search_index *index, const char *term);
