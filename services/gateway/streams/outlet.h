/* The client's end of a stream, which several threads write to. There is no queue: a client that
 * reads slowly slows its own upstreams. */
#pragma once

#include <pthread.h>

#include "common/base/bell.h"
#include "services/gateway/mcp/message.h"

struct outlet {
    struct request *req;
    const cJSON *subscription_id; /* NULL for a legacy client */
    pthread_mutex_t lock;
    pthread_cond_t has_opened;
    bool is_open;
    bool is_closed;
    struct bell news; /* for the stream's own thread, which otherwise looks once a second */
};

struct outlet outlet_for(const struct mcp_message *m);

/* Begins the reply, with the acknowledgement if there is one. Until then, the others wait. */
void outlet_open(struct outlet *outlet, struct arena *scratch, const cJSON *acknowledged);

/* All three are false once the client has gone, or the outlet is closed. `params` may be NULL. */
bool outlet_notify(struct outlet *outlet, struct arena *scratch, const char *method,
                   const cJSON *params);
bool outlet_send(struct outlet *outlet, struct arena *scratch, const cJSON *message);
bool outlet_keep_alive(struct outlet *outlet);

/* Afterwards the reply is its own thread's again. */
void outlet_close(struct outlet *outlet);
