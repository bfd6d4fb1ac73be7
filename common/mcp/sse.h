/* Reads a text/event-stream as it arrives, in pieces of any size. Its memory is that of the largest
 * event, however long the stream lasts. */
#pragma once

#include "common/base/buf.h"

struct sse {
    struct buf last_id; /* of the last whole event that had one */
    int64_t retry_ms;   /* how long the server wants us to wait before coming back; 0 if unsaid */

    struct buf line;
    struct buf data;
    struct buf id;
    bool is_other_type;
    bool follows_cr;
    bool follows_event;
};

struct sse sse_new(struct arena *arena);

/* Consumes *bytes up to the end of the next event, and gives its data, which is good until the next
 * call. Events without data, and those of another type than "message", are passed over. False once
 * the bytes are used up. */
bool sse_next(struct sse *sse, struct str *bytes, struct str *data) MUST_CHECK;

/* How many bytes it holds of an event that has not ended, or has only just. */
size_t sse_held(const struct sse *sse);

/* For a new connection: drops any unfinished event. */
void sse_restart(struct sse *sse);
