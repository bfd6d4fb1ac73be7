/* Who is at the browser: a sealed cookie for each user source. It is good for our pages and nothing
 * else. */
#pragma once

#include "services/user-verifier/verifier.h"

struct session {
    const struct user_source *source;
    const char *id;
    const char *user_id;
    const char *subject;
    const cJSON *claims;       /* a name and an email address, made fit for pages */
    const cJSON *exact_claims; /* those that the config names, as they came */
    int64_t signed_in_at_ms;
};

bool session_read(struct request *req, const struct user_source *source,
                  struct session *out) MUST_CHECK;

/* From a verified ID token. It asks the gateway for the user's id. */
const struct error *session_begin(struct request *req, const struct user_source *source,
                                  const cJSON *claims) MUST_CHECK;

/* The provider's own session lives on, so this is remembered, and the next sign-in asks for a
 * login. */
const struct error *session_end(struct request *req, const struct user_source *source) MUST_CHECK;
bool session_was_ended(struct request *req, const struct user_source *source);

/* "" unless a claim names the endpoint's tenants, and NULL if the sign-in lacks that claim. */
const char *session_tenant(const struct session *session, const struct endpoint *endpoint);
