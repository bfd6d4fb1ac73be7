/* What becomes of each message on an upstream's stream. A notice is rebuilt from what the client
 * asked for, so none of the upstream's text is in it. Only log messages and requests carry any, and
 * those go through upstream/relay.h. */
#pragma once

#include <stdatomic.h>

#include "services/gateway/mcp/wishes.h"
#include "services/gateway/streams/outlet.h"
#include "services/gateway/upstream/errand.h"

struct notices {
    struct outlet *outlet;
    atomic_uint changed_lists; /* see offers.h; the stream's own thread takes them */
    const char *chosen_level;  /* by logging/setLevel; may be NULL */
    const cJSON *resources;    /* the client's URIs, by the upstream's */

    /* Its own. */
    int64_t second_ends_ms;
    int passed;                        /* in this second */
    bool is_due[WISHES_MAX_RESOURCES]; /* an update for that one of the resources */
    char *asked;                       /* a relay's, as JSON text */
    int64_t asked_until_ms;
};

/* The errand is a fork of the one that opened the stream, and `message` is NULL if none came in
 * time. Fails if the caller may no longer hear from this upstream. */
const struct error *notices_take(struct notices *notices, struct errand *errand,
                                 const cJSON *message) MUST_CHECK;

/* Replaces the resources. Both sets must be alive. */
void notices_set_resources(struct notices *notices, const cJSON *resources);

void notices_release(struct notices *notices);
