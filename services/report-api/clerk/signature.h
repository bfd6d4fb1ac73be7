/* Clerk sends its webhooks through Svix, which signs them as Standard Webhooks describes. */
#pragma once

#include "common/http/request.h"

#define CLERK_SECRET_VARIABLE "REPORT_API_CLERK_WEBHOOK_SECRET"

struct clerk_keys;

/* One secret, or several between commas while it is being changed. *out is NULL if none is set. */
const struct error *clerk_keys_from_env(struct arena *arena,
                                        const struct clerk_keys **out) MUST_CHECK;

/* Reads the body, and gives it only if it was signed in the last five minutes. */
const struct error *clerk_read_signed(struct request *req, const struct clerk_keys *keys,
                                      struct str *body) MUST_CHECK;
