#include "common/text/cuts.h"

#include <string.h>

struct cuts cuts_new(struct arena *arena)
{
    return (struct cuts){.marks = buf_new(arena)};
}

void cuts_add(struct cuts *cuts, size_t start, size_t end)
{
    end = end < cuts->text_len ? end : cuts->text_len;
    if (start >= end)
        return;
    if (!cuts_any(cuts)) {
        char *marks = buf_reserve(&cuts->marks, cuts->text_len);

        if (!marks)
            return;
        memset(marks, 0, cuts->text_len);
        buf_commit(&cuts->marks, cuts->text_len);
    }
    memset(cuts->marks.data + start, 1, end - start);
}
