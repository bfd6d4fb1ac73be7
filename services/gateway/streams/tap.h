/* One connection on which an upstream sends a caller notices: subscriptions/listen in the modern
 * era, and in the legacy one a session's GET stream with its subscriptions. */
#pragma once

#include "services/gateway/streams/notices.h"

struct tap {
    struct errand *errand; /* errors live in its arena */
    struct notices *notices;
    const atomic_bool *is_stopped;
    struct mcp_exchange exchange;
    bool is_acknowledged;
    int64_t paced_us; /* the time by which what has been read is paid for */
};

/* The upstream has no such stream, so trying again soon is of no use. */
extern const struct error error_no_notices;

/* NULL when out of memory. */
struct tap *tap_new(const struct mcp_message *client, struct notices *notices,
                    const atomic_bool *is_stopped);

/* Connects, and subscribes to what the notices are for. */
const struct error *tap_open(struct tap *tap, const struct backend *backend) MUST_CHECK;

/* Takes one message, if that comes within `wait_ms`. `took` may be NULL. */
const struct error *tap_pump(struct tap *tap, int wait_ms, bool *took) MUST_CHECK;

/* Hangs up, ends a session that was only for this, and frees it. NULL does no harm. */
void tap_close(struct tap *tap);
