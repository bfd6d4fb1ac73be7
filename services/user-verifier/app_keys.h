/* The keys with which a user source's own verifier, the company's app, calls us. A source may list
 * several, so that its key can rotate. */
#pragma once

#include "services/user-verifier/verifier.h"

/* An array of these ends with a NULL source. */
struct app_key {
    const struct user_source *source;
    struct secret secret;
    int position; /* in its source's list, from 1 */
};

/* Refuses a key that is weak or is listed twice, under any sources. */
const struct error *app_keys_read(struct arena *arena, const struct config *config,
                                  const struct app_key **out) MUST_CHECK;

const struct error *app_keys_guard(struct request *req);

/* Whose key the guard accepted. */
const struct user_source *app_keys_source(const struct request *req);
