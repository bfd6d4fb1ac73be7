/* One request from start to end: check its framing, dispatch it, send the reply, and log it. */
#pragma once

#include <stdatomic.h>

#include "common/http/server.h"

struct exchange {
    const struct listener *listener;
    struct mg_connection *civet;
    struct connection *connection;
    const struct connections *connections;
    const atomic_bool *draining;
    const struct error *refusal; /* the answer, whatever the request; may be NULL */
};

/* Starts a listener's metrics at zero. */
void exchange_publish_metrics(const struct listener *listener, struct connections *connections);

void exchange_run(const struct exchange *exchange);
