/* Notices that reach a client outside any call: that a list has changed, or a resource. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/mcp/message.h"

const struct error *subscriptions_start(struct service *service, struct arena *arena,
                                        struct gateway *gateway);

/* Adds listChanged and subscribe to those of the capabilities that are there, and logging. */
void mcp_subscriptions_advertise(const struct mcp_message *m, cJSON *capabilities);

/* subscriptions/listen, and the legacy resources/subscribe and resources/unsubscribe. */
const struct error *mcp_listen(struct mcp_message *m);
const struct error *mcp_subscribe(struct mcp_message *m);
const struct error *mcp_unsubscribe(struct mcp_message *m);
