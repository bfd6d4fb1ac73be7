/* Once a connection has read from an untrusted backend, its writes to others need approval. */
#pragma once

#include "services/gateway/tools/call.h"

/* Whether the call is a write, and some other backend is untrusted. */
bool untrusted_may_apply(const struct call *call);

/* The name of another backend that the connection has lately read from, or NULL. */
const struct error *untrusted_find_read(struct db *db, const struct call *call,
                                        const char **out) MUST_CHECK;

/* A write's reply is untrusted too. It is noted before the write is sent, since afterwards it would
 * be too late to refuse. */
const struct error *untrusted_note_write(const struct call *call) MUST_CHECK;
