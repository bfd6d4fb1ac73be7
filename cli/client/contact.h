/* Joins the MCP client of common/mcp to a person's account, and puts its errors into their words.
 */
#pragma once

#include "cli/client/account.h"
#include "common/mcp/client.h"

struct contact {
    const struct remote *remote;
    struct account *account; /* NULL if nobody is to sign in */
    struct mcp_server server;
    int refused_with; /* 401 or 403, if that ended a request; else 0 */
    struct challenge challenge;
};

/* The server points back to *out, which must not move. */
void contact_init(const struct remote *remote, struct account *account, struct contact *out);

/* What the server says to a client without a token; empty if it lets one in. */
const struct error *contact_challenge(struct contact *contact, int seconds,
                                      struct challenge *out) MUST_CHECK;

/* After a conversation that ended in *error: whether a refresh or a sign-in has made it worth
 * starting again. If one of those fails, *error says why. This happens between conversations, since
 * a person takes longer than their deadlines allow. */
bool contact_recovers(struct contact *contact, const struct error **error) MUST_CHECK;

/* With the exit code that fits. `answer` is that of the conversation's last request. */
const struct error *contact_explain(const struct contact *contact, const struct error *error,
                                    const struct mcp_answer *answer) NEVER_NULL;
