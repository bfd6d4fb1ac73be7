/* Counts what each user or host holds at this moment, without walking what the others hold. It
 * allocates nothing and takes no lock. Its hash is not keyed, so callers must not choose the keys.
 */
#pragma once

#define TALLY_BUCKETS 256

struct tally_mark {
    struct tally_mark *prev, *next;
    const char *key;
};

/* Empty when zeroed. */
struct tally {
    struct tally_mark *buckets[TALLY_BUCKETS];
};

int tally_count(const struct tally *tally, const char *key);

/* The mark and its key must stay where they are until it is removed. */
void tally_add(struct tally *tally, struct tally_mark *mark);
void tally_remove(struct tally *tally, struct tally_mark *mark);
