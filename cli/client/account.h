/* One person's standing with one MCP server. It finds, refreshes or asks for their sign-in. */
#pragma once

#include "cli/client/login_file.h"

struct account {
    const struct remote *remote;
    struct login_settings settings;
    const struct discovery *server; /* if set, a sign-in goes only there, for only its scope */
    struct login_file file;
    struct login login; /* without an access token if nobody is signed in */
    bool has_refreshed;
    bool has_asked;
};

/* `name` may be NULL. A sign-in that was made under another client id is not used. */
const struct error *account_open(const struct remote *remote, const char *name,
                                 struct login_settings settings, struct account *out) MUST_CHECK;

/* The Authorization header for a request; missing if nobody is signed in. */
const struct error *account_authorization(struct account *account, struct secret *out) MUST_CHECK;

/* After a 401, or a 403 for a lack of scope: gets a token that is worth another try. It asks the
 * person at most once. */
const struct error *account_answer(struct account *account, struct challenge challenge) MUST_CHECK;

/* Revokes the sign-in, then forgets it. It is kept if the server could not be reached. */
const struct error *account_sign_out(struct account *account) MUST_CHECK;
