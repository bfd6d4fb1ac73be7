/* Splits text in any script into the words that search compares. */
#pragma once

#include "common/base/str.h"

#define SEARCH_WORD_BYTES 32

enum search_word_kind {
    WORD_PLAIN,
    WORD_JOINED, /* the "paypal" that follows the "pay" and "pal" of "PayPal" */
    WORD_PAIR,   /* the last two characters, in a script that has no spaces */
};

struct search_word {
    char text[SEARCH_WORD_BYTES]; /* in lower case, without accents, and cut to fit */
    size_t capitals;              /* how many it began with, if it is ASCII */
    enum search_word_kind kind;
};

/* Reads up to `max` words, leaving out URLs, and returns their number. */
size_t search_words(struct arena *arena, const char *text, struct search_word *out, size_t max);
