/* The gateway's own standing stream from a shared upstream, on which it hears of changes while no
 * client is connected: subscriptions/listen, or a legacy session's GET. */
#pragma once

#include <stdatomic.h>

#include "common/config/config.h"
#include "common/mcp/client.h"
#include "common/service/service.h"

struct change_listener;

/* It sets *has_notice for each notice, and for each new stream, before which it may have missed
 * one.
 */
const struct error *change_listener_start(struct service *service, struct arena *arena,
                                          const struct backend *backend, struct mcp_server server,
                                          atomic_bool *has_notice,
                                          struct change_listener **out) MUST_CHECK;

/* It listens only while the server's latest capabilities promise notices. */
void change_listener_tune(struct change_listener *listener, const cJSON *capabilities);
