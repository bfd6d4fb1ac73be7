#pragma once

#include <stddef.h>

#define PHRASE_MAX_STEPS 4
#define MAX_PHRASES 32

/* A word from each step, in order, within one sentence. */
struct phrase {
    const char *sign; /* NULL ends the table */
    size_t max_gap;   /* other words between two steps */
    const char *steps[PHRASE_MAX_STEPS];
};

extern const struct phrase injection_phrases[MAX_PHRASES + 1];

/* Lower-case text that is a sign wherever it stands. Each list ends with NULL. */
extern const char *const injection_markers[];
extern const char *const injection_unspaced_phrases[];
