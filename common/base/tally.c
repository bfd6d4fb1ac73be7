#include "common/base/tally.h"

#include <utlist.h>

#include "common/base/str.h"

static unsigned bucket_of(const char *key)
{
    unsigned hash = 0;

    for (; *key; key++)
        hash = hash * 31 + (unsigned char)*key;
    return hash % TALLY_BUCKETS;
}

int tally_count(const struct tally *tally, const char *key)
{
    int count = 0;

    for (const struct tally_mark *mark = tally->buckets[bucket_of(key)]; mark; mark = mark->next)
        count += text_equal(mark->key, key);
    return count;
}

void tally_add(struct tally *tally, struct tally_mark *mark)
{
    struct tally_mark **bucket = &tally->buckets[bucket_of(mark->key)];

    DL_APPEND(*bucket, mark);
}

void tally_remove(struct tally *tally, struct tally_mark *mark)
{
    struct tally_mark **bucket = &tally->buckets[bucket_of(mark->key)];

    DL_DELETE(*bucket, mark);
}
