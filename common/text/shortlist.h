/* Narrows a small table to the rows that two bytes leave possible, which is usually none. It may
 * name a row too many, and never one too few. */
#pragma once

#include "common/text/scan.h"

#define SHORTLIST_MAX_ROWS 64
#define SHORTLIST_SLOTS 32U /* so a letter shares its slot with its capital */

/* A bit for each row. */
struct shortlist {
    uint64_t by_first[SHORTLIST_SLOTS];
    uint64_t by_second[SHORTLIST_SLOTS];
};

static inline void shortlist_add(struct shortlist *list, size_t row, int first, int second)
{
    list->by_first[(unsigned)first % SHORTLIST_SLOTS] |= (uint64_t)1 << row;
    list->by_second[(unsigned)second % SHORTLIST_SLOTS] |= (uint64_t)1 << row;
}

static inline uint64_t shortlist_rows(const struct shortlist *list, int first, int second)
{
    return list->by_first[(unsigned)first % SHORTLIST_SLOTS] &
           list->by_second[(unsigned)second % SHORTLIST_SLOTS];
}

/* Removes the first of the rows, which must not be none. */
static inline size_t shortlist_take(uint64_t *rows)
{
    size_t row = (size_t)__builtin_ctzll(*rows);

    *rows &= *rows - 1;
    return row;
}
