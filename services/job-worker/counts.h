/* A bounded table of counters, with a row for each name, kept in the order of the names. */
#pragma once

#include "common/base/str.h"

struct count_row {
    const char *name;
    int64_t *counters;
};

/* Start with the first three set. */
struct counts {
    struct arena *arena;
    size_t columns;
    size_t max_rows;
    struct count_row *rows;
    size_t row_count;
    size_t capacity;
};

/* The counters of that name, which start at zero. NULL if there is no room for another row. */
int64_t *counts_row(struct counts *counts, struct str name);
