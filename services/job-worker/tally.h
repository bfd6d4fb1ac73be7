/* Everything that a report counts. Its memory does not grow with the number of answers. */
#pragma once

#include "services/job-worker/counts.h"
#include "services/job-worker/mention.h"

#define TALLY_MAX_BRANDS 50
#define TALLY_TOP_DOMAINS 10
#define OWN_BRAND 0 /* the competitors follow it */

/* The workspace's data allows no report, so trying again would not help. The user sees the message.
 */
extern const struct error error_cannot_report;

enum engine_column {
    ENGINE_SAMPLES,
    ENGINE_MENTIONS, /* and one more column for each later brand */
};

enum week_column {
    WEEK_SAMPLES,
    WEEK_OWN_MENTIONS,
    WEEK_ALL_MENTIONS,
    WEEK_COLUMNS,
};

struct tally {
    struct arena *arena;
    bool is_advanced;
    const char *brands[TALLY_MAX_BRANDS];
    size_t brand_count;
    struct mentions *mentions;

    bool topic_is_empty; /* it has only words that search ignores */
    int64_t samples;
    int64_t synthetic_samples;
    struct counts engines;
    struct counts weeks;     /* this and the next are for advanced reports */
    struct counts domains;   /* one column: the answers that cite it */
    bool domains_overflowed; /* so `domains` is incomplete */
};

struct answer {
    const char *engine;
    struct str text;
    bool is_synthetic;
    const char *week;    /* the date of its Monday */
    const char *domains; /* separated by spaces */
};

const struct error *tally_init(struct tally *tally, struct arena *arena,
                               bool is_advanced) MUST_CHECK;

/* Add the workspace's own brand first, and all brands before the answers. Aliases are lines. */
const struct error *tally_add_brand(struct tally *tally, const char *name,
                                    const char *aliases) MUST_CHECK;
const struct error *tally_add_answer(struct tally *tally, const struct answer *answer) MUST_CHECK;

/* After an overflow: forgets the domains, so that counts from elsewhere can be set. */
void tally_clear_domains(struct tally *tally);
const struct error *tally_set_domain(struct tally *tally, const char *name,
                                     int64_t answers) MUST_CHECK;
