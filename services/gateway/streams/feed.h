/* Follows one upstream for one client's stream, and reconnects until it is stopped. Each has a
 * thread, so an upstream that is slow holds up neither the others nor the stream's own checks. */
#pragma once

#include "services/gateway/streams/outlet.h"

struct feed;

/* It is stopped, and waited for, when the request's arena is freed. NULL if that has failed. */
struct feed *feed_new(const struct mcp_message *client, const struct backend *backend,
                      struct outlet *outlet);

/* Sets what to listen for, and the first time starts the thread. It is {"level", "resources"} as
 * JSON text, with the client's URIs by the upstream's. */
const struct error *feed_order(struct feed *feed, const char *orders) MUST_CHECK;

/* Whether it has carried out its latest orders, or tried to and failed. */
bool feed_is_settled(const struct feed *feed);

/* The set of lists (see offers.h) that the upstream has said changed since the last time. */
unsigned feed_take_changes(struct feed *feed);

/* Returns at once. */
void feed_stop(struct feed *feed);
