/* What an upstream sends before its response: progress, log messages, notices and, in the legacy
 * era, requests. All that reaches the client has been cleaned. */
#pragma once

#include "services/gateway/upstream/link.h"

struct relay {
    struct link *link;
    struct outlet *outlet;       /* of a standing stream; NULL for a call's own reply */
    int64_t deadline_ms;         /* for the response; a question to the person moves it */
    const struct error *refusal; /* of the last request that could not be passed on */
    cJSON *asked;                /* the upstream's ids as JSON text, by the client's */
    const char *progress_token;  /* ours, since the client's need not be unique in the session */
    const char *log_level;
    bool knows_log_level;
};

/* Also gives what the request's _meta needs for all this to be sent. */
const cJSON *relay_init(struct link *link, int64_t deadline_ms, struct relay *out);

/* Takes any message but the response. */
const struct error *relay_take(struct relay *relay, const cJSON *message) MUST_CHECK;
