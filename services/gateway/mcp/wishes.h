/* What a legacy client has asked for in its session: a log level, and resources to hear of. It is
 * kept in Postgres, since the calls and the standing stream may each be on another replica. */
#pragma once

#include "services/gateway/mcp/message.h"

#define WISHES_MAX_RESOURCES 100

struct wishes {
    const char *log_level;  /* NULL if none was set */
    const cJSON *resources; /* by the client's URI: {"backend", "own_uri"} */
    const char *stream;     /* the id of the request that holds the stream; may be NULL */
    int64_t version;        /* 0 if nothing is kept */
};

/* To watch their version by: see signals.h. */
const char *wishes_key(const struct mcp_message *m);

const struct error *wishes_read(const struct mcp_message *m, struct wishes *out) MUST_CHECK;

/* Each of these three gives the stream, if there is one, a moment to act on the change. */
const struct error *wishes_set_level(const struct mcp_message *m, const char *level) MUST_CHECK;
const struct error *wishes_add_resource(const struct mcp_message *m, const char *uri,
                                        const cJSON *resource) MUST_CHECK;
const struct error *wishes_drop_resource(const struct mcp_message *m, const char *uri) MUST_CHECK;

const struct error *wishes_forget(const struct mcp_message *m) MUST_CHECK;

/* For the stream's own request. The first takes the session from any earlier stream. */
const struct error *wishes_claim_stream(const struct mcp_message *m, struct wishes *out) MUST_CHECK;
const struct error *wishes_confirm(const struct mcp_message *m, int64_t version) MUST_CHECK;
const struct error *wishes_release_stream(const struct mcp_message *m) MUST_CHECK;

extern const struct error error_too_many_subscriptions;
