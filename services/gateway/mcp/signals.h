/* How a legacy client's message reaches a request of its own that waits on another replica. The one
 * writes a row under a key, and the other watches that key. A replica asks for all watched keys in
 * one query, and for nothing while none is watched. Since it reads states and not a log, the order
 * of commits does not matter, and the row may come before the watching. */
#pragma once

#include "common/base/bell.h"
#include "common/service/service.h"
#include "services/gateway/mcp/message.h"

struct signal;

const struct error *signals_start(struct service *service, struct arena *arena,
                                  struct gateway *gateway);

/* Only messages of one connection and one session can make the same key. */
const char *signal_key(const struct mcp_message *m, const char *subject);

/* Watches until the arena is freed. `value` is what the row is taken to hold until it is read.
 * The bell, if there is one, rings at each change. NULL if the arena has failed. */
struct signal *signal_watch(const struct gateway *gateway, struct arena *arena, const char *key,
                            int64_t value, struct bell *bell);

/* A session's version, 1 for a cancellation, or 0 if there is no row. It reads only memory. */
int64_t signal_value(const struct signal *signal);

/* Counts a message that is no call and yet makes work, and refuses one too many. */
const struct error *signals_admit(const struct mcp_message *m) MUST_CHECK;
