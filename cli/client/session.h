/* A conversation with an MCP server of either era, signing in when the server asks for that. */
#pragma once

#include "cli/client/contact.h"

struct session {
    struct arena *arena;
    struct contact contact;
    int timeout_seconds; /* of the greeting, of a whole list, and of each call */
};

/* Call session_close afterwards, whether or not this succeeds. */
const struct error *session_open(struct account *account, int timeout_seconds,
                                 struct session *out) MUST_CHECK;
void session_close(struct session *session);

/* The items of every page. */
const struct error *session_tools(struct session *session, const cJSON **out) MUST_CHECK;

/* A result with isError is a success here. */
const struct error *session_call(struct session *session, const char *tool, const cJSON *arguments,
                                 const cJSON **result) MUST_CHECK;
