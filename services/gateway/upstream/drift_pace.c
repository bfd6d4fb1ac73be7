#include "services/gateway/upstream/drift_pace.h"

#include <sys/param.h>

bool pace_is_due(const struct pace *pace, int64_t now_ms, bool has_notice)
{
    return now_ms >= pace->due_ms || (has_notice && now_ms >= pace->allowed_ms);
}

int64_t pace_back_off(int64_t last_ms)
{
    return last_ms ? MIN(2 * last_ms, PACE_LAST_RETRY_MS) : PACE_FIRST_RETRY_MS;
}

void pace_note(struct pace *pace, int64_t now_ms, int64_t interval_ms, bool has_failed)
{
    int64_t burst_ms = (int64_t)PACE_BURST * PACE_PERIOD_MS;

    /* A quick timer must not run up a debt. */
    pace->rested_ms = MIN(MAX(pace->rested_ms, now_ms) + PACE_PERIOD_MS, now_ms + burst_ms);
    pace->allowed_ms = MAX(now_ms + PACE_PAUSE_MS, pace->rested_ms + PACE_PERIOD_MS - burst_ms);
    pace->retry_ms = has_failed ? pace_back_off(pace->retry_ms) : 0;
    pace->due_ms = now_ms + (has_failed ? MIN(pace->retry_ms, interval_ms) : interval_ms);
}
