/* Requests from us to an OAuth server, and what its many kinds of reply mean. Each succeeds with a
 * JSON object, or fails with one of client.h's errors. Internal to common/oidc. */
#pragma once

#include "common/oidc/client.h"

/* With the client's credentials. */
const struct error *back_channel_post(const struct oauth_session *session, const char *url,
                                      const char *form, bool repeatable,
                                      const cJSON **out) MUST_CHECK;

/* Likewise, to the revocation endpoint, whose success needs no body. */
const struct error *back_channel_revoke(const struct oauth_session *session,
                                        const char *form) MUST_CHECK;

/* Likewise, for a request that is meant to fail: the server's error code, or NULL for none. */
const char *back_channel_refusal(const struct oauth_session *session, const char *url,
                                 const char *form);

/* With no credentials. */
const struct error *back_channel_post_json(const struct oauth_session *session, const char *url,
                                           const cJSON *body, const cJSON **out) MUST_CHECK;

/* With a user's token. */
const struct error *back_channel_get(const struct oauth_session *session, const char *url,
                                     struct secret access_token, const cJSON **out) MUST_CHECK;
