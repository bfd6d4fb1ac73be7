/* Reads a text/event-stream as it arrives, in pieces of any size. */
#pragma once

#include "common/base/buf.h"

struct sse {
    struct buf line;
    struct buf data;
    bool is_other_type;
    bool follows_cr;
};

struct sse sse_new(struct arena *arena);

/* Consumes *bytes up to the end of the next event, and gives its data. Events without data, and
 * those of another type than "message", are passed over. False once the bytes are used up. */
bool sse_next(struct sse *sse, struct str *bytes, struct str *data) MUST_CHECK;
