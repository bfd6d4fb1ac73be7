#include "services/gateway/upstream/drift_pace.h"

#include "tests/unit/support/unit.h"

#define START_MS 1000000
#define MINUTE_MS 60000
#define HOUR_MS 3600000

/* Checks that take no time, in the span from *now_ms. */
static int count_checks(struct pace *pace, int64_t *now_ms, int64_t span_ms, int64_t interval_ms,
                        bool has_notices, bool fail)
{
    int count = 0;

    for (int64_t end_ms = *now_ms + span_ms; *now_ms < end_ms; *now_ms += 10) {
        if (pace_is_due(pace, *now_ms, has_notices)) {
            pace_note(pace, *now_ms, interval_ms, fail);
            count++;
        }
    }
    return count;
}

static const struct {
    int64_t interval_ms;
    bool has_notices;
    bool fail;
    int in_first_minute;
    int in_second_minute;
} habits[] = {
    {HOUR_MS, false, false, 1, 0},
    {1000, false, false, 60, 60},
    {HOUR_MS, true, false, PACE_BURST + 11, 12},
    {HOUR_MS, false, true, 6, 1}, /* after 0, 1, 3, 7, 15, 31 and 63 s */
    {2000, false, true, 31, 30},
};

TEST_EACH(checks_follow_the_timer_notices_and_failures, habits)
{
    struct pace pace = {0};
    int64_t now_ms = START_MS;

    ASSERT_INT(
        count_checks(&pace, &now_ms, MINUTE_MS, row->interval_ms, row->has_notices, row->fail),
        row->in_first_minute);
    ASSERT_INT(
        count_checks(&pace, &now_ms, MINUTE_MS, row->interval_ms, row->has_notices, row->fail),
        row->in_second_minute);
}

TEST(the_notice_that_ends_a_flood_waits_one_period_at_most)
{
    struct pace pace = {0};
    int64_t now_ms = START_MS;

    count_checks(&pace, &now_ms, HOUR_MS, 1000, true, false);
    pace_note(&pace, now_ms, HOUR_MS, false);
    ASSERT(!pace_is_due(&pace, now_ms + PACE_PAUSE_MS, true));
    ASSERT(pace_is_due(&pace, now_ms + PACE_PERIOD_MS, true));
}
