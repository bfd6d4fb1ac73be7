/* Work with an upstream on a client's behalf that is no call: following its notices, telling it a
 * log level, ending a session. An errand has its own arena and its own view of the request, so it
 * may run on any thread, and a stream may run any number of them in flat memory. */
#pragma once

#include "services/gateway/mcp/message.h"
#include "services/gateway/upstream/link.h"

#define ERRAND_STEP_MS 5000 /* for each request to the upstream */

struct errand {
    struct request req; /* only for reading: it has no reply */
    struct mcp_message message;
    struct call call;
    struct link link; /* once it is equipped */
};

/* Both are NULL when out of memory. A fork has its parent's credential, era and session, and must
 * not outlive it. */
struct errand *errand_new(const struct mcp_message *m);
struct errand *errand_fork(const struct errand *parent);
void errand_free(struct errand *errand);

/* Readies the link. Rules, hooks and switches know only tools, so the call stands for something of
 * the backend's that the caller may see; if there is nothing, or no grant, it fails. */
const struct error *errand_equip(struct errand *errand, const struct backend *backend) MUST_CHECK;

/* Whether the caller may still use call->tool. It asks for no grant that is missing. */
const struct error *errand_check(struct call *call) MUST_CHECK;

/* Connects, and sends the request if the upstream turns out to be a legacy one. */
const struct error *errand_ask_legacy(struct link *link, const char *method, const cJSON *params,
                                      struct mcp_answer *out) MUST_CHECK;

/* The same from a listener's thread, within the backend's cap. The error is one for the client. */
const struct error *errand_tell_legacy(struct call *call, const char *method,
                                       const cJSON *params) MUST_CHECK;

/* Ends the link's legacy session, here and at the upstream. */
const struct error *errand_end_session(struct link *link) MUST_CHECK;

/* Runs an equipped errand for each of the endpoint's upstreams that is `wanted`, all at once, and
 * waits for them. Failures are only logged. `wanted` may be NULL. */
void errands_run(const struct mcp_message *m,
                 bool (*wanted)(const struct gateway *gateway, const struct backend *backend),
                 const struct error *(*run)(struct errand *errand));

/* A warning only if the operator may have something to fix. */
void errand_log(const struct errand *errand, const struct backend *backend, const char *what,
                const struct error *error);
