/* When a shared upstream is next checked. Times are of clock_ms(). Zeroed, it is due at once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Notices earn a burst of checks with short pauses, and after that one in each period. */
#define PACE_PAUSE_MS 250
#define PACE_BURST 10
#define PACE_PERIOD_MS 5000

#define PACE_FIRST_RETRY_MS 1000
#define PACE_LAST_RETRY_MS 60000

struct pace {
    int64_t due_ms;     /* by the timer */
    int64_t allowed_ms; /* for a notice */
    int64_t rested_ms;  /* when the whole burst is there again */
    int64_t retry_ms;   /* 0 unless the last check failed */
};

bool pace_is_due(const struct pace *pace, int64_t now_ms, bool has_notice);

/* After each check. `interval_ms` is the longest that the next may wait. */
void pace_note(struct pace *pace, int64_t now_ms, int64_t interval_ms, bool has_failed);

/* The pause that follows one of `last_ms`, which is 0 before the first. */
int64_t pace_back_off(int64_t last_ms);
