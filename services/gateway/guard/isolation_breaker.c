#include "services/gateway/guard/isolation_breaker.h"

#include <stdio.h>

#include "common/base/str.h"

static bool is_forgotten(const struct breaker *breaker, struct breaker_limits limits,
                         int64_t now_ms)
{
    return now_ms - breaker->last_fault_ms >= limits.pause_ms + BREAKER_MEMORY_MS;
}

static void suspect(struct breaker *breaker, const char *user_id, int64_t due_ms)
{
    (void)snprintf(breaker->suspect, sizeof(breaker->suspect), "%s", user_id);
    breaker->suspect_due_ms = due_ms;
}

enum breaker_state breaker_state(const struct breaker *breaker, struct breaker_limits limits,
                                 int64_t now_ms)
{
    if (breaker->faults < limits.faults || is_forgotten(breaker, limits, now_ms))
        return BREAKER_CLOSED;
    return breaker->is_shared ? BREAKER_OPEN : BREAKER_OPEN_FOR_ONE;
}

/* The next probe is due after a pause however this one ends, so none can hang or get lost. */
int64_t breaker_admit(struct breaker *breaker, struct breaker_limits limits, const char *user_id,
                      int64_t now_ms)
{
    enum breaker_state state = breaker_state(breaker, limits, now_ms);
    bool is_suspect = text_equal(user_id, breaker->suspect);
    int64_t *due_ms = is_suspect ? &breaker->suspect_due_ms : &breaker->others_due_ms;

    if (state == BREAKER_CLOSED || (state == BREAKER_OPEN_FOR_ONE && !is_suspect))
        return 0;
    if (now_ms < *due_ms)
        return *due_ms - now_ms;
    *due_ms = now_ms + limits.pause_ms;
    suspect(breaker, user_id, *due_ms);
    return 0;
}

void breaker_note_fault(struct breaker *breaker, struct breaker_limits limits, const char *user_id,
                        int64_t now_ms)
{
    if (is_forgotten(breaker, limits, now_ms))
        *breaker = (struct breaker){0};
    /* Calls that were under way when it opened do not put off the probe. */
    if (breaker_state(breaker, limits, now_ms) != BREAKER_OPEN)
        breaker->suspect_due_ms = breaker->others_due_ms = now_ms + limits.pause_ms;
    if (!breaker->faults || text_equal(user_id, breaker->suspect))
        suspect(breaker, user_id, now_ms + limits.pause_ms);
    else
        breaker->is_shared = true;
    if (breaker->faults < limits.faults)
        breaker->faults++;
    breaker->last_fault_ms = now_ms;
}
