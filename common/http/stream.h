/* An outgoing request whose reply is read as it arrives, at the caller's pace. All that client.h
 * promises holds here too. The caller keeps the time: the call's timeout_ms is not used, and its
 * max_reply_bytes bounds only what may pile up between two reads. */
#pragma once

#include "common/http/client.h"

struct http_stream;

struct http_piece {
    struct str bytes; /* good until the next read; empty if none came in time */
    bool is_last;
};

/* Nothing is sent before the first read. The stream closes with the arena, if not before. */
const struct error *http_stream_open(struct http_client *client, struct arena *arena,
                                     const struct http_call *call,
                                     struct http_stream **out) MUST_CHECK;

/* Returns as soon as there are bytes or the head has just come, and else after `wait_ms`. */
const struct error *http_stream_read(struct http_stream *stream, int wait_ms,
                                     struct http_piece *out) MUST_CHECK;

/* Without a body. Until the head has come, only `sent` is filled in. */
const struct http_reply *http_stream_reply(const struct http_stream *stream);

/* Of the reply, while the stream is open: the header's lines, joined, or NULL. */
const char *http_stream_header(const struct http_stream *stream, const char *name);

/* Hangs up, unless the reply has ended. NULL, or a second time, does no harm. */
void http_stream_close(struct http_stream *stream);
