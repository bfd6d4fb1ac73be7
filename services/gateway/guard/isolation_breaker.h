/* The circuit breaker of one host, as a function of what happened and when. It reads no clock and
 * takes no lock.
 *
 * Arguments can make a healthy backend slow or incoherent. So a run of faults that only one user
 * has had opens the circuit for that user alone. That user is the suspect, and so is whoever took
 * the last probe. The suspect's probes are timed apart from the others', or one user could take
 * each probe, spoil it, and keep a backend shut that has recovered. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A run that has had no fault for this long beyond the pause is over, even if nobody has called. */
#define BREAKER_MEMORY_MS 300000

struct breaker_limits {
    int faults; /* in a row; at least 1 */
    int64_t pause_ms;
};

/* All zero is closed, and any answer from the backend makes it so again. */
struct breaker {
    int faults;
    bool is_shared; /* more than one user has had them */
    char suspect[sizeof("00000000-0000-0000-0000-000000000000")];
    int64_t last_fault_ms;
    int64_t suspect_due_ms, others_due_ms; /* when each may next probe */
};

enum breaker_state {
    BREAKER_CLOSED,
    BREAKER_OPEN_FOR_ONE,
    BREAKER_OPEN,
};

enum breaker_state breaker_state(const struct breaker *breaker, struct breaker_limits limits,
                                 int64_t now_ms);

/* 0 if the user's call may go, which may use up a probe. Otherwise the time until the next. */
int64_t breaker_admit(struct breaker *breaker, struct breaker_limits limits, const char *user_id,
                      int64_t now_ms);

void breaker_note_fault(struct breaker *breaker, struct breaker_limits limits, const char *user_id,
                        int64_t now_ms);
