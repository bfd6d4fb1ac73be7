/* What the lock pins of one upstream, and how a survey differs from that. */
#pragma once

#include "common/mcp/pins.h"

/* A kind, after those of enum mcp_kind. */
#define PINNED_INSTRUCTIONS MCP_KIND_COUNT

struct pinned {
    int kind;
    const char *name; /* the upstream's own */
    const char *pin;
    const cJSON *entry; /* in the lock */
};

/* What is known of an item elsewhere is kept in arrays of this order. */
struct pins {
    struct pinned *items;
    size_t count;
    unsigned kinds; /* the set of those that it has, as for mcp_survey() */
};

/* `locked` is the backend's part of the lock. */
const struct error *pins_load(struct arena *arena, const cJSON *locked,
                              struct pins *out) MUST_CHECK;

/* Both give NULL if there is none. */
const struct pinned *pins_find(const struct pins *pins, int kind, const char *name);
const struct pinned *pins_find_entry(const struct pins *pins, const cJSON *entry);

const char *pinned_noun(int kind);
/* -1 if it names no kind. */
int pinned_kind(const char *noun);

struct comparison {
    /* For each item: NULL if it is not listed, and else its pin. Of copies, one that differs. */
    const char **found;
    size_t missing;
    size_t unlocked; /* listed, but not in the lock */
};

const struct error *pins_compare(const struct pins *pins, struct arena *arena,
                                 const struct mcp_survey *survey,
                                 struct comparison *out) MUST_CHECK;
