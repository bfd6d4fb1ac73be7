#include "services/job-worker/counts.h"

#include <string.h>

#define FIRST_CAPACITY 16

static int compare(const char *text, struct str name)
{
    int order = strncmp(text, name.data, name.len);

    return order ? order : text[name.len] != '\0';
}

static bool make_room(struct counts *counts)
{
    size_t capacity = counts->capacity ? 2 * counts->capacity : FIRST_CAPACITY;
    struct count_row *rows;

    if (counts->row_count < counts->capacity)
        return true;
    rows = ARENA_ARRAY(counts->arena, struct count_row, capacity);
    if (!rows)
        return false;
    if (counts->rows)
        memcpy(rows, counts->rows, counts->row_count * sizeof(*rows));
    counts->rows = rows;
    counts->capacity = capacity;
    return true;
}

static int64_t *insert(struct counts *counts, size_t at, struct str name)
{
    struct count_row row;

    if (counts->row_count == counts->max_rows || !make_room(counts))
        return NULL;
    row.name = str_copy(counts->arena, name);
    row.counters = ARENA_ARRAY(counts->arena, int64_t, counts->columns);
    if (!row.counters)
        return NULL;
    memmove(counts->rows + at + 1, counts->rows + at, (counts->row_count++ - at) * sizeof(row));
    counts->rows[at] = row;
    return row.counters;
}

/* A binary search, since customers choose the names and could make a hash table's collide. */
int64_t *counts_row(struct counts *counts, struct str name)
{
    size_t low = 0;
    size_t high = counts->row_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = compare(counts->rows[middle].name, name);

        if (order == 0)
            return counts->rows[middle].counters;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return insert(counts, low, name);
}
