/* A conversation with an MCP server of either era, signing in when the server asks for that. */
#pragma once

#include "cli/client/account.h"

#define MCP_MAX_PAGES 1000

struct session {
    struct arena *arena;
    struct account *account;
    int timeout_seconds; /* of each request */
    const char *revision;
    const cJSON *greeting; /* the result of server/discover or initialize */
    const char *id;        /* a legacy server's; may be NULL */
    int64_t requests;
};

/* Call session_close afterwards, whether or not this succeeds. */
const struct error *session_open(struct account *account, int timeout_seconds,
                                 struct session *out) MUST_CHECK;
void session_close(struct session *session);

/* The items of every page of a list: session_list(session, "tools/list", "tools", &tools). */
const struct error *session_list(struct session *session, const char *method, const char *member,
                                 const cJSON **out) MUST_CHECK;

/* A result with isError is a success here. */
const struct error *session_call(struct session *session, const char *tool, const cJSON *arguments,
                                 const cJSON **result) MUST_CHECK;
