/* A stream holds one of the listener's threads, so only so many may be open. */
#pragma once

#include "common/service/service.h"
#include "services/gateway/mcp/message.h"

const struct error *stream_places_start(struct service *service, struct arena *arena,
                                        struct gateway *gateway);

/* Holds a place until the request's arena is freed, or refuses in a way that invites a retry. */
const struct error *stream_places_take(const struct mcp_message *m) MUST_CHECK;
